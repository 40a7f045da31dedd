/* Chooses the guides that a patch or a probe uses. The preview takes the light that comes through those
 * guides from fixed rays of its own instead of from its links, so it sees every source that the paths do, and
 * an edit to one makes their samples stale. */

/* A point uses a guide if BSDF samples alone would have at least this relative variance from its source. It
 * keeps one that it has down to a quarter of that, so that small edits do not change the choice. */
#define LEAST_GUIDED_VARIANCE 2.0F
/* A link that brings more than this fraction of a point's indirect light has met a small source by luck. That
 * is no ambient light, and must not make the guides seem needless. */
#define LUCKY_LINK_FRACTION 0.2F
/* About this fraction of the directions through a guide's box go through its source. */
#define GUIDE_FILL 0.5F
/* The guides are tested for visibility, the brightest first, until the hidden ones outnumber the visible ones
 * by this many. */
#define MOST_HIDDEN_GUIDES 8
#define GUIDE_CANDIDATES (GUIDES_PER_POINT + MOST_HIDDEN_GUIDES)
#define VISIBILITY_RAYS 4
/* The weight of a point's brightest guide, which is the most that fits an entry. */
#define HEAVIEST_GUIDE (USHRT_MAX / MOST_GUIDES)
/* The preview sends at least this many rays through a point's guides, and at least this many for each guide.
 */
#define LEAST_GUIDED_RAYS 16
#define RAYS_PER_GUIDE 4

typedef struct guide_candidate {
    uint index;
    float irradiance; /* if nothing stands in the way */
} guide_candidate;

INLINE bool guides_hold(const guide_list *list, uint index)
{
    bool holds = false;
    for (uint i = 0; i < list->count; i++)
        holds |= guides_index(list, i) == index;
    return holds;
}

/* Estimates the irradiance from a guide's source within `spread` metres of a point. Returns 0 if the source
 * is too dim or too large there to need a guide. */
INLINE float guide_worth(__global const guide_record *guide, const surface_point *at, float spread,
                         float ambient, float least_variance)
{
    float3 step = load3(guide->centre) - at->position;
    if (!(dot3(step, step) < square(guide->reach)))
        return 0;
    float distance = length3(step) + TINY_LENGTH, radius = length3(load3(guide->half_size));
    float cosine =
        point_is_in_space(at) ? 1.0F : saturate((dot3(step, at->normal) + 0.5F * radius) / distance);
    float solid_angle =
        sum3(guide_face_weights(guide, magnitudes(guide_to_local(guide, step)) + 0.25F * spread)) /
        (distance * distance * distance);
    float probability = lesser(GUIDE_FILL * solid_angle * cosine / PI, 1.0F),
          irradiance = PI * guide->radiance * probability;
    return square(irradiance) > least_variance * probability * square(irradiance + ambient) ? irradiance
                                                                                            : 0.0F;
}

/* The rays start all around the point, since the paths near a patch use its guides too. */
INLINE bool guide_is_visible(kernel_globals *kg, __global const guide_record *guide, const surface_point *at,
                             float spread)
{
    basis around = basis_around(at->face);
    for (uint i = 0; i <= VISIBILITY_RAYS; i++) {
        float3 origin = i == 0 ? at->position : at->position + axis_step(around.x, around.y, i) * spread;
        float2 random = (float2)(fraction(0.5F + (float)i * GOLDEN_TURN),
                                 fraction(0.5F + (float)i / (VISIBILITY_RAYS + 1)));
        guide_sample sample = guide_sample_one(guide, origin, random);
        if (sample.pdf > 0 &&
            trace_segment(kg, origin, sample.direction * (0.99F * sample.distance), at->lod, true).instance ==
                NONE)
            return true;
    }
    return false;
}

/* Replaces a choice of `count_before` guides with the brightest that can be seen, and returns those.
 * `ambient` is the point's other indirect light, in lux. */
SHARED guide_list guides_choose(kernel_globals *kg, const surface_point *at, float spread, float ambient,
                                __global guide_choice *choice, uint count_before)
{
    guide_list before = guides_of(choice, kg->guiding->are_new ? 0 : count_before);
    guide_candidate candidates[GUIDE_CANDIDATES + 1];
    uint count = 0;
    for (uint index = 0; index < kg->guiding->guide_count; index++) {
        __global const guide_record *guide = kg->guides + index;
        guide_candidate next = {index, guide_worth(guide, at, spread, ambient, LEAST_GUIDED_VARIANCE / 4)};
        if (!(next.irradiance > 0) || !(guide_worth(guide, at, spread, ambient, LEAST_GUIDED_VARIANCE) > 0 ||
                                        guides_hold(&before, index)))
            continue;
        uint place = count;
        for (; place > 0 && candidates[place - 1].irradiance < next.irradiance; place--)
            candidates[place] = candidates[place - 1];
        candidates[place] = next;
        count = min(count + 1, (uint)GUIDE_CANDIDATES);
    }

    uint taken = 0;
    for (uint i = 0; i < count && taken < GUIDES_PER_POINT && i - taken < taken + MOST_HIDDEN_GUIDES; i++)
        if (guide_is_visible(kg, kg->guides + candidates[i].index, at, spread))
            candidates[taken++] = candidates[i];
    /* The square root leaves the dimmer guides enough samples, in case the brighter ones are mostly hidden.
     */
    for (uint i = 0; i < taken; i++) {
        float weight = HEAVIEST_GUIDE * sqrt(candidates[i].irradiance / candidates[0].irradiance);
        choice->entries[i] = (ushort)(candidates[i].index + MOST_GUIDES * max((uint)(weight + 0.5F), 1U));
    }
    return guides_of(choice, taken);
}

/* It is a power of two, so that the rays are stratified. */
INLINE uint guided_preview_ray_count(const guide_list *guides)
{
    uint count = LEAST_GUIDED_RAYS;
    while (count < RAYS_PER_GUIDE * guides->count)
        count *= 2;
    return count;
}

/* Traces one of the preview's rays through a point's guides. It finds the environment, or the direct light
 * that a surface reflects, and returns that as one of guided_preview_ray_count() samples. */
SHARED light_sample guided_preview_sample(kernel_globals *kg, const surface_point *at,
                                          const guide_list *guides, uint seed, uint index, float nee_ratio)
{
    sampler rng = sampler_make(seed, index);
    guide_sample guided = guides_sample(kg, guides, at->position, sampler_next(&rng));
    if (!(guided.pdf > 0) || point_cosine(at, guided.direction) <= 0)
        return light_sample_none();
    ray r = ray_make(at->position, point_keep_outside(at, guided.direction), FAR_AWAY, at->lod);
    path_hit end = trace_path_hit(kg, &r, at, nee_ratio, sampler_extra(&rng, 0));
    float3 radiance = 0;
    if (end.found.instance == NONE) {
        radiance = environment_evaluate(kg, at, r.direction, nee_ratio);
    } else if (kg->scene->bounces > 0 && largest(end.albedo) > 0) {
        surface_point lit = hit_point(kg, &r, &end.found, end.face);
        radiance = lights_estimate(kg, &lit, &rng);
        if (emission_is_sampled(kg, EMISSION_ENVIRONMENT)) {
            light_sample peak =
                emission_sample_shadowed(kg, EMISSION_ENVIRONMENT, &lit, sampler_next(&rng), PEAK_NEE_RATIO);
            radiance += light_sample_irradiance(&peak, &lit);
        }
        radiance *= end.albedo / PI;
    }
    light_sample sample = {guided.direction, end.found.distance,
                           radiance * end.tint / (guided.pdf * (float)guided_preview_ray_count(guides))};
    return sample;
}

/* Returns the part of a link's radiance that a guide could find too: the environment, or the direct light
 * that its patch reflects. The caller applies the tint of what the link has passed. */
INLINE float3 link_source_radiance(const kernel_globals *kg, const surface_point *at, float3 direction,
                                   uint target, float length, float nee_ratio)
{
    if (greater(length, -length) == FAR_AWAY)
        return environment_evaluate(kg, at, direction, nee_ratio);
    return target <= LOST_PATCH || kg->scene->bounces == 0
               ? (float3)(0)
               : load3(kg->patches[target].albedo) * load3(kg->patch_lights[target].lamp_light) / PI;
}

/* Returns the irradiance that this gives a patch. As in the solver, only the environment is tinted. */
SHARED float3 patch_link_source_light(kernel_globals *kg, uint patch, const patch_receiver *receiver,
                                      uint link)
{
    float length = kg->link_lengths[patch * (ulong)PATCH_LINKS + link];
    ray r;
    float3 tint = length == -FAR_AWAY ? link_trace(kg, receiver, link, &r).tint : (float3)(1);
    return link_source_radiance(kg, &receiver->at, link_direction(receiver, link),
                                kg->links[patch * (ulong)PATCH_LINKS + link], length, PATCH_NEE_RATIO) *
           tint * (PI / PATCH_LINKS);
}

/* In lux: a patch's indirect light, without that of its guides and its lucky links. */
INLINE float patch_ambient(kernel_globals *kg, uint patch, const patch_receiver *receiver)
{
    __global const patch_light *light = kg->patch_lights + patch;
    float linked = luminance(load3(light->emitted_light) + load3(light->gathered)), lucky = 0;
    for (uint link = 0; link < PATCH_LINKS && linked > 0; link++) {
        float own = luminance(patch_link_source_light(kg, patch, receiver, link));
        lucky += own > LUCKY_LINK_FRACTION * linked ? own : 0.0F;
    }
    return greater(linked - lucky, 0.0F) + patch_least_ambient(kg, patch);
}

/* Returns a team member's part of the light that a patch's guides add to that of its links. */
INLINE float3 patch_guided_light(kernel_globals *kg, uint patch)
{
    patch_receiver receiver = receiver_make(kg, patch);
    guide_list guides = patch_guides(kg, patch, false);
    float3 sum = 0;
    for (uint i = team_member(); i < guided_preview_ray_count(&guides); i += TEAM_SIZE) {
        light_sample sample =
            guided_preview_sample(kg, &receiver.at, &guides, receiver.seed, i, PATCH_NEE_RATIO);
        sum += receiver_irradiance(&receiver, &sample);
    }
    for (uint link = team_member(); link < PATCH_LINKS; link += TEAM_SIZE)
        if (guides_pdf(kg, &guides, receiver.at.position, link_direction(&receiver, link)) > 0)
            sum -= patch_link_source_light(kg, patch, &receiver, link);
    return sum;
}

/* Chooses the guides of a group's patches.
 *
 * Reads: patches, link_summaries, links, link_lengths, film, guiding, guides.
 * Writes: patch_lights, guide_choices. */
KERNEL(choose_guides, guide_choice_job, LANES)
{
    uint patch = job->group * LANES + lane;
    if (!patch_is_in_use(kg, patch))
        return;
    __global patch_light *light = kg->write.patch_lights + patch;
    patch_receiver receiver = receiver_make(kg, patch);
    float ambient = patch_ambient(kg, patch, &receiver);
    guide_list guides = guides_choose(kg, &receiver.at, POOL_SEARCH_RADIUS * receiver.size, ambient,
                                      kg->write.guide_choices + patch, light->guide_count);
    bool is_vital = false;
    for (uint i = 0; i < guides.count; i++)
        is_vital |= kg->guides[guides_index(&guides, i)].is_vital != 0;
    lanes_set_bits(&job->result.has_switched, is_vital != light->has_vital_guide);
    lanes_set_bits(&job->result.has_vital, is_vital);
    light->guide_count = guides.count, light->has_vital_guide = is_vital;
}

/* Measures the light through the guides of the patches that have a vital one. A patch whose guided light
 * changes activates its group for the solver.
 *
 * Reads: patches, link_summaries, links, link_lengths, guiding, guide_choices, guides.
 * Writes: groups, districts, patch_lights. */
KERNEL(measure_guides, guide_choice_job, LANES *TEAM_SIZE)
{
    uint patch = job->group * LANES + lane / TEAM_SIZE;
    __global patch_light *light = kg->write.patch_lights + patch;
    bool is_in_use = patch_is_in_use(kg, patch);
    float3 part = is_in_use && light->has_vital_guide ? patch_guided_light(kg, patch) : (float3)(0);
    float3 guided = team_sum(kg, (float4)(part, 0)).xyz;
    if (is_in_use && team_member() == 0 && largest(magnitudes(guided - load3(light->guided_light))) > 0) {
        light->guided_light = store3(guided);
        group_activate(kg, job->group, launch.sweep.number);
        patch_mark_changed(kg, patch, launch.sweep.solve);
        lanes_set_bits(&job->result.has_new_light, 1);
    }
}
