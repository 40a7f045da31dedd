/* Chooses the guides that a patch or a probe uses. The preview takes the light that comes through those
 * guides from fixed rays of its own instead of from its links, so it sees every source that the paths do, and
 * an edit to one makes their samples stale. */

/* A point uses a guide if BSDF samples alone would have at least this relative variance from its source. It
 * keeps one that it has down to a quarter of that, so that small edits do not change the choice. */
#define LEAST_GUIDED_VARIANCE 2.0F
/* About this fraction of the directions through a guide's box go through its source. */
#define GUIDE_FILL 0.5F
/* The brightest guides, this many of them, are tested for visibility, with this many rays each. */
#define GUIDE_CANDIDATES 8
#define VISIBILITY_RAYS 4
/* The preview sends this many rays through a point's guides. */
#define GUIDED_PREVIEW_RAYS 16

typedef struct guide_candidate {
    uint index;
    float irradiance; /* if nothing stands in the way */
} guide_candidate;

INLINE bool guides_hold(const guide_list *list, uint index)
{
    bool holds = false;
    for (uint i = 0; i < GUIDES_PER_POINT; i++)
        holds |= list->entries[i] && (list->entries[i] & GUIDE_INDEX) == index;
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

/* Returns the brightest guides that can be seen. `ambient` is the point's other indirect light, in lux. */
SHARED guide_list guides_choose(kernel_globals *kg, const surface_point *at, float spread, float ambient,
                                const guide_list *before)
{
    guide_candidate candidates[GUIDE_CANDIDATES + 1];
    uint count = 0;
    for (uint index = 0; index < kg->guiding->guide_count; index++) {
        float least_variance = guides_hold(before, index) ? LEAST_GUIDED_VARIANCE / 4 : LEAST_GUIDED_VARIANCE;
        guide_candidate next = {index, guide_worth(kg->guides + index, at, spread, ambient, least_variance)};
        if (!(next.irradiance > 0))
            continue;
        uint place = count;
        for (; place > 0 && candidates[place - 1].irradiance < next.irradiance; place--)
            candidates[place] = candidates[place - 1];
        candidates[place] = next;
        count = min(count + 1, (uint)GUIDE_CANDIDATES);
    }

    uint taken = 0;
    float total = 0;
    for (uint i = 0; i < count && taken < GUIDES_PER_POINT; i++)
        if (guide_is_visible(kg, kg->guides + candidates[i].index, at, spread))
            total += sqrt(candidates[i].irradiance), candidates[taken++] = candidates[i];
    /* The square root leaves the dimmer guides enough samples, in case the brighter ones are mostly hidden.
     */
    guide_list chosen = guides_none();
    for (uint i = 0; i < taken; i++)
        chosen.entries[i] =
            candidates[i].index | (1 + (uint)(GUIDE_WEIGHT_TOTAL * sqrt(candidates[i].irradiance) / total))
                                      << GUIDE_WEIGHT_SHIFT;
    return chosen;
}

/* Traces one of the preview's rays through a point's guides. It finds the environment, or the direct light
 * that a surface reflects, and returns that as one of GUIDED_PREVIEW_RAYS samples. */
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
                           radiance * end.tint / (guided.pdf * GUIDED_PREVIEW_RAYS)};
    return sample;
}

/* Returns the part of a link's radiance that guided_preview_sample() finds too, if the link goes through a
 * guide. */
INLINE float3 link_guided_radiance(const kernel_globals *kg, const surface_point *at,
                                   const guide_list *guides, float3 direction, uint target, float length,
                                   float nee_ratio)
{
    if (guides_pdf(kg, guides, at->position, direction) <= 0)
        return 0;
    if (greater(length, -length) == FAR_AWAY)
        return environment_evaluate(kg, at, direction, nee_ratio);
    return target == NO_PATCH || kg->scene->bounces == 0
               ? (float3)(0)
               : load3(kg->patches[target].albedo) * load3(kg->patch_lights[target].lamp_light) / PI;
}

INLINE float3 patch_guided_light(kernel_globals *kg, uint patch, const patch_receiver *receiver,
                                 const guide_list *guides)
{
    float3 sum = 0;
    for (uint i = 0; i < GUIDED_PREVIEW_RAYS; i++) {
        light_sample sample =
            guided_preview_sample(kg, &receiver->at, guides, receiver->seed, i, PATCH_NEE_RATIO);
        sum += receiver_irradiance(receiver, &sample);
    }
    for (uint link = 0; link < PATCH_LINKS; link++)
        sum -= link_guided_radiance(kg, &receiver->at, guides, link_direction(receiver, link),
                                    kg->links[patch * (ulong)PATCH_LINKS + link],
                                    kg->link_lengths[patch * (ulong)PATCH_LINKS + link], PATCH_NEE_RATIO) *
               (PI / PATCH_LINKS);
    return sum;
}

/* Chooses the guides of a group's patches. A patch whose guided light changes activates its group for the
 * solver.
 *
 * Reads: patches, link_summaries, links, link_lengths, guiding, guides.
 * Writes: groups, patch_lights. */
KERNEL(choose_guides, guide_choice_job, LANES)
{
    uint patch = job->group * LANES + lane;
    if (!patch_is_in_use(kg, patch))
        return;
    __global patch_light *light = kg->write.patch_lights + patch;
    patch_receiver receiver = receiver_make(kg, patch);
    guide_list before = light->guides;
    float ambient = luminance(load3(light->emitted_light) + load3(light->gathered));
    guide_list guides = guides_choose(kg, &receiver.at, POOL_SEARCH_RADIUS * receiver.size, ambient, &before);
    light->guides = guides;
    float3 guided = guides_any(&guides) ? patch_guided_light(kg, patch, &receiver, &guides) : (float3)(0);
    if (guides_any(&guides))
        lanes_set_bits(&job->result.has_guides, 1);
    if (largest(magnitudes(guided - load3(light->guided_light))) > 0) {
        light->guided_light = store3(guided);
        group_activate(kg, job->group, launch.sweep.number);
        patch_mark_changed(kg, patch, launch.sweep.solve);
        lanes_set_bits(&job->result.has_new_light, 1);
    }
}
