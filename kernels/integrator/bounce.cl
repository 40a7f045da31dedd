/* The bounce term, which is all of a texel's light but the direct term: emitters, the environment, far lamps
 * and every reflection. It is path traced. */

/* Returns a texel's index along the Morton curve of its block, in which every aligned run of indices is a
 * compact rectangle. */
INLINE uint lane_morton(uint lane)
{
    uint x = lane % BLOCK_SIDE, y = lane / BLOCK_SIDE;
    return (x & 1) | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2 | (x & 4) << 2 | (y & 4) << 3;
}

typedef struct estimate {
    float3 irradiance;
    float3 moment; /* the sum of directions, each times its luminance */
} estimate;

INLINE void estimate_add(estimate *sum, float3 direction, float3 irradiance)
{
    sum->irradiance += irradiance;
    sum->moment += direction * luminance(irradiance);
}

/* Runs next-event estimation at the texel itself, for far lamps, emitters, the environment and virtual point
 * lights. */
INLINE estimate texel_next_event(kernel_globals *kg, const surface_point *at, const guide_list *guides,
                                 sampler *rng)
{
    estimate sum = {(float3)(0), (float3)(0)};
    if (kg->sources->has_far_lamps) {
        light_sample sample = far_lamps_sample(kg, at, sampler_next(rng));
        estimate_add(&sum, sample.direction, light_sample_irradiance(&sample, at));
    }
    for (uint kind = 0; kind < EMISSION_KINDS; kind++) {
        if (emission_is_sampled(kg, kind)) {
            light_sample sample = guided_emission_sample(kg, kind, at, guides, sampler_next(rng), 1);
            light_sample_trace_shadow(kg, &sample, at);
            estimate_add(&sum, sample.direction, light_sample_irradiance(&sample, at));
        }
    }
    for (uint kind = 0; kind < VPL_KINDS && kg->scene->bounces > 0; kind++) {
        if (vpl_has_sources(kg, kind)) {
            float2 origin = sampler_next(rng), direction = sampler_next(rng);
            light_sample sample =
                vpl_sample(kg, at, kind, origin, direction, sampler_extra(rng, DECIDE_PASS_THROUGH));
            estimate_add(&sum, sample.direction, light_sample_irradiance(&sample, at));
        }
    }
    return sum;
}

typedef struct bounce_means {
    float4 light;
    float4 extra; /* the moment, and the openness */
} bounce_means;

INLINE bounce_means bounce_means_read(const kernel_globals *kg, __global const bounce_job *job, uint texel)
{
    bounce_means means = {(float4)(0), (float4)(0)};
    if (job->starts_mean)
        return means;
    means.light = kg->bounce[texel_cell(kg, texel)];
    if (kg->film->has_extras)
        means.extra = (float4)(load3(kg->extras[texel].bounce_moment), kg->extras[texel].openness);
    return means;
}

INLINE void bounce_means_write(const kernel_globals *kg, uint texel, bounce_means means)
{
    kg->write.bounce[texel_cell(kg, texel)] = means.light;
    if (kg->film->has_extras) {
        kg->write.extras[texel].bounce_moment = store3(means.extra.xyz);
        kg->write.extras[texel].openness = means.extra.w;
    }
}

/* A texel takes the guides of the first of its patches that has any. */
INLINE guide_list texel_guides(const kernel_globals *kg, uint texel)
{
    guide_list guides = guides_none();
    for (uint i = 0; i < BINDING_SIZE && scene_has_guides(kg) && !guides_any(&guides); i++)
        guides = patch_guides(kg, kg->bindings[texel].patches[i]);
    return guides;
}

/* Adds the job's paths to one texel's means. Returns the group whose irradiance cache a path lacked, or 0.
 *
 * In each round, the texels of a block share one Sobol sequence, so that the errors of neighbours cancel in
 * the denoiser. The loop uses path regeneration: a lane starts its next path as soon as one ends, without
 * waiting for the other lanes. */
INLINE uint texel_trace_paths(kernel_globals *kg, __global const bounce_job *job, uint texel,
                              bounce_means *means)
{
    surface_point at = texel_point(kg, texel);
    if (patches_guide_lamps(kg) && kg->bindings[texel].patches[0] != NO_PATCH)
        point_take_guided_lamp(kg, &at, kg->bindings[texel].patches[0]);
    guide_list guides = texel_guides(kg, texel);
    uint start = round_start(job->first_sample), seed = hash_pair(block_seed(kg, job->block), ~start);
    uint first_index = lane_morton(texel % LANES) * round_size(start) - start;

    __global const direction_map *map = kg->direction_maps + kg->film_slots[job->block];
    float map_share = direction_map_share(map, sub_sat(job->learnt_samples, job->first_sample - start));
    float own_light =
        luminance(load3(kg->first_previews[texel_cell(kg, texel)])) + texel_noise_floor(kg, texel) + TINY;

    path p;
    sampler rng;
    estimate found;
    first_direction first;
    bool continues = false;
    for (uint sample = job->first_sample; sample < job->first_sample + job->sample_count;
         sample += !continues) {
        if (!continues) {
            rng = sampler_make(seed, first_index + sample);
            first = first_direction_sample(map, map_share, &at, sampler_next(&rng));
            /* The shade in a narrow crease must not stand for the whole texel. */
            if (kg->statuses[texel].has_relief)
                at.position = texel_jitter(kg->texels + texel, sampler_next(&rng));
            found = texel_next_event(kg, &at, &guides, &rng);
            path_begin(kg, &p, &at, ray_make(at.position, first.direction, FAR_AWAY, at.lod),
                       kg->scene->bounces, 1, &guides, &rng);
            p.reads_cache = kg->scene->uses_cache;
        }
        continues = path_step(kg, &p, &rng);
        if (p.missed_group)
            return p.missed_group;
        if (continues)
            continue;
        float3 along_first = (p.radiance - p.guided_radiance) * (PI * first.weight);
        direction_map_record(kg, &first, luminance(along_first) / own_light);
        estimate_add(&found, point_keep_outside(&at, first.direction), along_first);
        estimate_add(&found, p.guided_direction, p.guided_radiance * PI);
        if (!(sum3(found.irradiance) < LARGEST_SAMPLE))
            found.irradiance = found.moment = 0;
        means->light = path_mean_add(kg, means->light, found.irradiance, sample, job->run_length);
        /* Only BSDF samples measure the openness, since weights would make it noisy. */
        float4 extra = (float4)(found.moment, first.is_bsdf_sample ? p.first_distance > kg->scene->ao_distance
                                                                   : means->extra.w);
        means->extra = mean_add(kg, means->extra, extra, sample);
    }
    return 0;
}

/* Adds paths to the bounce term of a block. If any path lacks the irradiance cache of a group, the job
 * reports such a group, changes nothing and counts no rays.
 *
 * Reads: texels, statuses, patches, link_summaries, bindings, film, film_slots, first_previews,
 * patch_lights, guiding, guide_choices, guides, cache, cached_groups.
 * Writes: extras, bounce, direction_maps. */
KERNEL(sample_bounce, bounce_job, GROUP_SIZE)
{
    bounce_means means[MEMBERS_PER_LANE];
    uint first = job->block * LANES + lane, missed = 0;
    direction_map_begin(kg, lane);
    for (uint i = 0; i < MEMBERS_PER_LANE && !missed; i++) {
        if (texel_is_sampled(kg, first + i)) {
            bounce_means own = bounce_means_read(kg, job, first + i);
            missed = texel_trace_paths(kg, job, first + i, &own);
            means[i] = own;
        }
    }
    if (missed)
        JOB_MAX(&job->result.missed_group, missed);
    if (lanes_sum(kg, lane, (float4)(missed != 0)).x > 0) {
        kg->ray_count = 0;
        return;
    }
    for (uint i = 0; i < MEMBERS_PER_LANE; i++)
        if (texel_is_sampled(kg, first + i))
            bounce_means_write(kg, first + i, means[i]);
    uint end = job->first_sample + job->sample_count;
    direction_map_commit(kg, kg->write.direction_maps + kg->film_slots[job->block], lane, job->learnt_samples,
                         end == round_start(end) &&
                             job->learnt_samples + job->sample_count >= LEAST_LEARNT_SAMPLES);
}
