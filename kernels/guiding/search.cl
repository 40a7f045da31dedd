/* Searches for small sources of indirect light. A patch searches only for sources that would be far brighter
 * than its own indirect light, and the greater that contrast, the smaller a source could matter, so the more
 * rays it spends. A ray that finds light is a seed, from which the source is outlined by bisection. A search
 * only decides where paths are sent, so one that fails costs noise and never bias. A crew shares each patch's
 * rays, and all its members come to the same result. */

/* A source of less contrast than this is found well enough by BSDF samples. */
#define LEAST_CONTRAST 16.0F
/* If a small source gives a room all its light, the room's patches find about this many seeds of it. */
#define SEEDS_PER_ROOM 200.0F
/* In patch sizes: a patch looks for pools this far from its centre, which covers it wherever its centre lies.
 */
#define POOL_SEARCH_RADIUS 1.0F
/* As a fraction of that radius: a beam is narrow if its own is less. */
#define NARROW_BEAM 0.25F
/* In patch sizes: a pool is looked for on surfaces this far above and below the patch's plane. */
#define POOL_SEARCH_HEIGHT 0.25F
/* As the tangent of an angle: a source is outlined this far from its seed. One that is half as wide as that
 * in two directions is not small. */
#define OUTLINE_REACH 0.5F
/* The rim is found by bisecting the logarithm of its distance, between OUTLINE_REACH and this many octaves
 * below. */
#define OUTLINE_OCTAVES 14.0F
#define OUTLINE_BISECTIONS 8
/* An outline of an opening is useless if some of its rim is this many times as far away as the rest. */
#define MOST_DEPTH_RATIO 2.0F
/* With this MIS ratio, a sample of the environment keeps its light only if it is from a peak, such as a sun.
 */
#define PEAK_NEE_RATIO 0.01F

/* What one patch is looking for. */
typedef struct search {
    patch_receiver receiver;
    float own_ambient, view_distance; /* as in a small_source */
    float ambient;                    /* lux: what a source must stand out from */
    uint kind;
    /* For a pool, its light: an index in `lights`, or NONE for the peak of the environment. */
    uint light;
    light_sample peak;
    /* An outline is made in a plane: of positions for a pool, and of directions for an opening. */
    float3 seed;
    basis axes;
} search;

INLINE bool patch_set_has(patch_set set, uint lane)
{
    return (lane < 32 ? set.halves[0] : set.halves[1]) >> lane % 32 & 1;
}

/* In lux: this counts as part of a patch's ambient light. No eye adapts to the dark backstage, so the chinks
 * in a hollow wall matter only if they let in light that would show elsewhere. */
INLINE float patch_least_ambient(const kernel_globals *kg, uint patch)
{
    return kg->link_summaries[patch].flags & PATCH_BACKSTAGE ? kg->film->noise_floor : 0.0F;
}

INLINE search search_begin(const kernel_globals *kg, uint patch, uint kind)
{
    float own_ambient = luminance(patch_indirect_light(kg->patch_lights + patch));
    search begun = {receiver_make(kg, patch),
                    own_ambient,
                    kg->patches[patch].view_distance,
                    own_ambient + patch_least_ambient(kg, patch),
                    kind,
                    NONE,
                    light_sample_none()};
    return begun;
}

/* Returns the rays that a patch spends on a source which would give it `potential` lux if nothing stood
 * between. */
INLINE float search_ray_count(const search *s, float potential)
{
    if (!(potential > LEAST_CONTRAST * s->ambient))
        return 0;
    float room_patches = 4 * PI * square(s->view_distance / s->receiver.size);
    return SEEDS_PER_ROOM * lesser(potential / greater(s->ambient, TINY), FAR_AWAY) /
           greater(room_patches, 1.0F);
}

/* Returns the most irradiance that a light could give any point of the patch, as it is to bounce. */
INLINE float light_potential(__global const light_record *light, const search *s)
{
    const surface_point *at = &s->receiver.at;
    if (light->kind == LIGHT_KIND_SUN)
        return light->flags & LIGHT_HAS_SHADOWS
                   ? light->strength * light->indirect * point_cosine(at, load3(light->frame.column[2]))
                   : 0.0F;
    float3 step = load3(light->frame.translation) - at->position;
    float distance = length3(step), radius = POOL_SEARCH_RADIUS * s->receiver.size;
    bool may_be_in_cone =
        dot3(step, load3(light->frame.column[2])) + radius >= light->cone * (distance - radius);
    if ((light->cone > 0 && !may_be_in_cone) || distance > light->range + radius)
        return 0;
    return light->strength * light->indirect * point_cosine(at, unit(step)) /
           square(greater(distance, radius));
}

INLINE float environment_potential(const kernel_globals *kg)
{
    __global const environment_record *environment = &kg->sources->environment;
    return luminance(load3(environment->color)) * (environment->first_pixel ? environment->integral / 4 : PI);
}

/* Goes on to the next source of pools, and returns the rays that it is worth; or -1 after the last. */
INLINE float pool_source_next(const kernel_globals *kg, search *s, light_roulette *roulette,
                              bool *has_tried_peak)
{
    float probability;
    s->light = light_roulette_next(kg, roulette, &s->receiver, &probability);
    if (s->light != NONE)
        return search_ray_count(s, light_potential(kg->lights + s->light, s));
    if (*has_tried_peak || !emission_is_sampled(kg, EMISSION_ENVIRONMENT))
        return -1;
    *has_tried_peak = true;
    float2 random = (float2)(unit_float(s->receiver.seed), unit_float(hash(s->receiver.seed)));
    s->peak = environment_sample(kg, &s->receiver.at, random, PEAK_NEE_RATIO);
    return search_ray_count(s, luminance(light_sample_irradiance(&s->peak, &s->receiver.at)));
}

INLINE uint pool_source_bit(const kernel_globals *kg, const search *s)
{
    return LIGHT_BIT(s->light == NONE ? 0 : kg->lights[s->light].slot);
}

/* Returns the unshadowed irradiance from the search's light at a position, and sets up the shadow ray. */
INLINE float pool_unshadowed(const kernel_globals *kg, const search *s, float3 position, ray *shadow)
{
    surface_point at = s->receiver.at;
    at.position = position;
    if (s->light == NONE) {
        *shadow = ray_make(position, s->peak.direction, FAR_AWAY, at.lod);
        return luminance(light_sample_irradiance(&s->peak, &at));
    }
    __global const light_record *light = kg->lights + s->light;
    /* These numbers give the centre of a bulb or a disc, and a point on the middle line of a rectangle. */
    float2 centre = (float2)(light->kind == LIGHT_KIND_RECTANGLE ? 0.5F : 0.0F, 0.5F);
    light_sample sample = light_sample_unshadowed(kg, light, &at, position, centre, shadow);
    return luminance(light_sample_irradiance(&sample, &at)) * light->indirect;
}

/* Returns whether any ray from a patch's pools to the search's light can cross a box. */
INLINE bool pool_rays_may_cross(const kernel_globals *kg, const search *s, __global const box *bounds)
{
    ray r;
    pool_unshadowed(kg, s, s->receiver.at.position, &r);
    return box_is_crossed(bounds, r.origin, safe_reciprocal(r.direction), r.end,
                          POOL_SEARCH_RADIUS * s->receiver.size);
}

/* Reports the rays that each patch of a group wants for each kind of search.
 *
 * Reads: patches, link_summaries, film, patch_lights.
 * Writes: nothing. */
KERNEL(plan_search, search_plan_job, LANES)
{
    uint patch = job->group * LANES + lane;
    if (!patch_is_in_use(kg, patch) || (kg->link_summaries[patch].flags & PATCH_BURIED))
        return;
    search s = search_begin(kg, patch, SEARCH_POOL);
    float2 rays = (float2)(0, search_ray_count(&s, environment_potential(kg)));
    light_roulette roulette = light_roulette_begin(0, light_row_count(kg->sources->light_count));
    bool has_tried_peak = false;
    for (float count;
         kg->scene->bounces > 0 && (count = pool_source_next(kg, &s, &roulette, &has_tried_peak)) >= 0;) {
        rays.x = greater(rays.x, count);
        uint bit = count > 0 ? pool_source_bit(kg, &s) : 0;
        lanes_set_bits(&job->result.lights, bit);
        if (bit && job->changed.low.x <= job->changed.high.x && pool_rays_may_cross(kg, &s, &job->changed))
            lanes_set_bits(&job->result.crossing_lights, bit);
    }
    rays = LESSER(ceil(rays), (float2)(job->most_rays));
    job->result.wanted[lane] = (uint)rays.x | (uint)rays.y << 16;
}

/* Returns the irradiance at a position if it stands out from the ambient light, and otherwise 0. */
INLINE float pool_irradiance(kernel_globals *kg, const search *s, float3 position)
{
    ray shadow;
    float irradiance = pool_unshadowed(kg, s, position, &shadow);
    if (irradiance > s->ambient && (s->light == NONE || (kg->lights[s->light].flags & LIGHT_HAS_SHADOWS)))
        irradiance *= luminance(trace_transmittance(kg, &shadow, true));
    return irradiance > s->ambient ? irradiance : 0.0F;
}

/* Returns the radiance of the source at a point of the outline's plane, or 0 outside it. `rim` becomes the
 * place in space where that was decided, unless an opening's ray was not stopped. */
SHARED float search_test(kernel_globals *kg, const search *s, float2 offset, float3 *rim)
{
    const surface_point *at = &s->receiver.at;
    float3 moved = s->seed + s->axes.x * offset.x + s->axes.y * offset.y;
    if (s->kind == SEARCH_OPENING) {
        ray r = ray_make(at->position, unit(moved), FAR_AWAY, at->lod);
        float passed = luminance(trace_transmittance(kg, &r, false));
        if (r.end < FAR_AWAY)
            *rim = r.origin + r.direction * r.end;
        return passed * environment_potential(kg) / PI;
    }
    *rim = moved;
    float3 up = at->face * (POOL_SEARCH_HEIGHT * s->receiver.size);
    ray down = {moved + up, -2 * up, 0, 1, FAR_AWAY, 0, at->lod};
    hit below = trace(kg, &down, false);
    if (below.instance == NONE)
        return 0;
    *rim = hit_point(kg, &down, &below, hit_face(kg, &below)).position +
           at->face * (2 * kg->instances[below.instance].epsilon);
    return pool_irradiance(kg, s, *rim) * luminance(material_evaluate(kg, &below).albedo) / PI;
}

/* Returns how far from `centre` the source ends in a direction of the outline's plane, and finds that point
 * of its rim. */
INLINE float rim_find(kernel_globals *kg, const search *s, float2 centre, float2 direction, float reach,
                      float3 *rim)
{
    float outside = 0, step = OUTLINE_OCTAVES; /* in octaves below the reach */
    search_test(kg, s, centre + direction * reach, rim);
    for (uint i = 0; i < OUTLINE_BISECTIONS; i++) {
        float3 place = *rim;
        step /= 2;
        if (search_test(kg, s, centre + direction * (reach * exp2(-outside - step)), &place) <= 0)
            outside += step, *rim = place;
    }
    return reach * exp2(-outside);
}

INLINE bool source_is_wide(kernel_globals *kg, const search *s, float reach)
{
    uint inside = 0;
    float3 rim;
    for (uint i = crew_member(); i < 4; i += CREW_SIZE)
        inside |= (uint)(search_test(kg, s, circle_point(0.25F * (float)i) * (reach / 2), &rim) > 0) << i;
    inside = lanes_unite(kg, inside, CREW_SIZE);
    return (inside & (inside >> 1 | inside << 3)) != 0;
}

/* Finds `count` points of the rim, at even angles about `centre` from `first_turn` on. Each has its distance
 * in the outline's plane as its fourth number, and is FAR_AWAY if nothing stands there. */
SHARED void rims_find(kernel_globals *kg, const search *s, float2 centre, float reach, float first_turn,
                      uint count, float4 rims[RIM_POINTS])
{
    float4 own = 0;
    for (uint i = 0; i < count; i++) {
        uint next = i + crew_member();
        if (i % CREW_SIZE == 0 && next < count) {
            float3 rim = FAR_AWAY;
            own.w =
                rim_find(kg, s, centre, circle_point(first_turn + (float)next / (float)count), reach, &rim);
            own.xyz = rim;
        }
        rims[i] = crew_take(kg, own, i % CREW_SIZE);
    }
}

/* Outlines the source around the search's seed. Returns false if it is not small. */
SHARED bool source_outline(kernel_globals *kg, const search *s, small_source *found)
{
    float reach = OUTLINE_REACH * (s->kind == SEARCH_POOL ? s->view_distance : 1.0F);
    if (source_is_wide(kg, s, reach))
        return false;
    /* The first two passes only move the centre to the middle of a chord. */
    float2 centre = 0;
    float4 rims[RIM_POINTS];
#pragma nounroll
    for (uint pass = 0; pass < 3; pass++) {
        float turn = pass == 1 ? 0.25F : 0.0F;
        rims_find(kg, s, centre, reach, turn, pass < 2 ? 2 : RIM_POINTS, rims);
        centre += circle_point(turn) * ((rims[0].w - rims[1].w) / 2);
    }
    float nearest = FAR_AWAY, furthest = 0;
    uint count = 0;
    for (uint i = 0; i < RIM_POINTS; i++) {
        if (rims[i].x == FAR_AWAY)
            continue;
        found->rim[count++] = store3(rims[i].xyz);
        float depth = length3(rims[i].xyz - s->receiver.at.position);
        nearest = lesser(nearest, depth), furthest = greater(furthest, depth);
    }
    if (count < RIM_POINTS / 2 || (s->kind == SEARCH_OPENING && furthest > MOST_DEPTH_RATIO * nearest))
        return false;
    for (; count < RIM_POINTS; count++)
        found->rim[count] = found->rim[0];
    found->ambient = s->own_ambient;
    found->view_distance = s->kind == SEARCH_OPENING ? greater(s->view_distance, furthest) : s->view_distance;
    return true;
}

/* Returns the offset from a patch's centre to a seed of a pool. A beam that is narrower than the patch is
 * aimed at, since seeds all over the patch could miss it. */
INLINE float3 pool_seed_offset(const kernel_globals *kg, const search *s, float2 random)
{
    const surface_point *at = &s->receiver.at;
    float radius = POOL_SEARCH_RADIUS * s->receiver.size;
    float3 offset = basis_apply(s->axes, (float3)(disc_point(random) * radius, 0));
    if (s->light == NONE || kg->lights[s->light].kind == LIGHT_KIND_SUN || kg->lights[s->light].cone <= 0)
        return offset;
    __global const light_record *light = kg->lights + s->light;
    float3 to_lamp = load3(light->frame.translation) - at->position;
    float versine = lamp_opening(light), spread = sqrt(versine * (2 - versine)) / (1 - versine);
    float3 along = transform_direction(&light->frame, (float3)(disc_point(random) * spread, -1));
    float depth = -dot3(to_lamp, at->face) / dot3(along, at->face);
    float3 aimed = to_lamp + along * depth;
    return depth > 0 && depth * spread < NARROW_BEAM * radius && length3(aimed) <= radius ? aimed : offset;
}

/* Gives the search the seed of this number, and sets up the ray that tests it. Returns false if there can be
 * no light there. */
INLINE bool seed_place(const kernel_globals *kg, search *s, uint number, ray *r)
{
    const surface_point *at = &s->receiver.at;
    sampler rng = sampler_make(s->receiver.seed, number);
    float2 random = sampler_next(&rng);
    if (s->kind == SEARCH_OPENING) {
        s->seed = bsdf_sample(at, random), s->axes = basis_around(s->seed);
        *r = ray_make(at->position, s->seed, FAR_AWAY, at->lod);
        return true;
    }
    s->axes = basis_around(at->face);
    s->seed = at->position + pool_seed_offset(kg, s, random);
    return pool_unshadowed(kg, s, s->seed, r) > s->ambient;
}

/* Returns the radiance of the source that one seed finds, or 0. Unless `changed` is NULL, its ray must cross
 * that. */
INLINE float seed_try(kernel_globals *kg, search *s, uint number, __global const box *changed)
{
    const surface_point *at = &s->receiver.at;
    ray r;
    if (!seed_place(kg, s, number, &r) ||
        (changed && !box_is_crossed(changed, r.origin, safe_reciprocal(r.direction), r.end, 0)))
        return 0;
    bool has_shadows =
        s->kind == SEARCH_OPENING || s->light == NONE || (kg->lights[s->light].flags & LIGHT_HAS_SHADOWS);
    if (has_shadows && largest(trace_transmittance(kg, &r, true)) <= 0)
        return 0;
    if (s->kind == SEARCH_POOL &&
        !points_are_connected(kg, at->position, at->normal, s->seed, at->normal, at->lod))
        return 0;
    float3 rim;
    return search_test(kg, s, (float2)(0), &rim);
}

/* Gives the search the first of these seeds that finds light, and notes it in `found`. Returns false if none
 * does. */
INLINE bool seed_find(kernel_globals *kg, search *s, uint first, uint end, __global const box *changed,
                      small_source *found)
{
    for (; first < end; first += CREW_SIZE) {
        float radiance = first + crew_member() < end ? seed_try(kg, s, first + crew_member(), changed) : 0.0F;
        uint finders = lanes_unite(kg, (uint)(radiance > 0) << crew_member(), CREW_SIZE);
        if (!finders)
            continue;
        ray r;
        seed_place(kg, s, first + LOWEST_BIT(finders), &r);
        found->origin = store3(r.origin), found->direction = store3(r.direction), found->length = r.end;
        found->radiance = crew_take(kg, (float4)(radiance), LOWEST_BIT(finders)).x;
        return true;
    }
    return false;
}

/* Runs one round of a patch's search, until it has outlined a source. The first seed of each light decides.
 */
INLINE bool search_run(kernel_globals *kg, uint patch, search_round round, __global const box *changed,
                       small_source *found)
{
    search s = search_begin(kg, patch, round.kind);
    light_roulette roulette = light_roulette_begin(0, light_row_count(kg->sources->light_count));
    bool has_tried_peak = false;
    for (uint source = 0; source == 0 || round.kind == SEARCH_POOL; source++) {
        float wanted = search_ray_count(&s, environment_potential(kg));
        if (round.kind == SEARCH_POOL) {
            do
                wanted = pool_source_next(kg, &s, &roulette, &has_tried_peak);
            while (wanted >= 0 && pool_source_bit(kg, &s) != round.light);
        }
        if (wanted < 0)
            break;
        if (changed && round.kind == SEARCH_POOL && wanted > 0 && !pool_rays_may_cross(kg, &s, changed))
            continue;
        uint first = round.number * SEARCH_ROUND,
             end = (uint)ceil(lesser(wanted, (float)(first + SEARCH_ROUND)));
        if (seed_find(kg, &s, first, end, changed, found) && source_outline(kg, &s, found))
            return true;
    }
    return false;
}

/* Runs one round for the patches of a job, and appends what they find to `finds`, in any order.
 *
 * Reads: patches, link_summaries, film, patch_lights.
 * Writes: finds. */
KERNEL(search_sources, search_job, LANES *CREW_SIZE)
{
    uint own = lane / CREW_SIZE;
    if (!patch_set_has(job->patches, own))
        return;
    found_source found = {job->group * LANES + own, job->round};
    if (search_run(kg, found.patch, found.round, patch_set_has(job->thorough, own) ? 0 : &job->changed,
                   &found.source) &&
        crew_member() == 0)
        kg->write.finds[atomic_inc(&(job - kg->job_index)->result.find_count)] = found;
}
