/* The irradiance cache. For each patch, it holds the irradiance that a path's next-event estimation does not
 * find there. It is sampled with whole paths, so it has none of the radiosity preview's error, and its noise
 * averages out over the many patches that a texel sees. */

/* As a fraction of the noise floor: in any style but the static one, a dimmer patch has no cache, and paths
 * go on from it. Most of a scene is that dim in any one style, and few paths go there. */
#define DIM_CACHE_FRACTION 0.1F

/* Returns the radiosity preview of the light that the cache holds. */
INLINE float3 cache_preview(const kernel_globals *kg, uint patch)
{
    return patch_indirect_light(kg->patch_lights + patch);
}

/* Records a patch's present preview, and returns the value that its cache starts from. That is NO_SAMPLES for
 * a patch that can have no cache. */
INLINE float4 cache_begin(const kernel_globals *kg, uint patch)
{
    if (!patch_is_in_use(kg, patch) || kg->patches[patch].validity_radius <= 0)
        return NO_SAMPLES;
    float3 preview = cache_preview(kg, patch);
    kg->write.patch_lights[patch].cached_preview = store3(preview);
    return kg->sources->style != 0 && largest(preview) < DIM_CACHE_FRACTION * kg->film->noise_floor
               ? NO_SAMPLES
               : 0.0F;
}

/* Adds paths to the cache of each patch of a group. In each round the patches share one Sobol sequence, as
 * the texels of a block do.
 *
 * Reads: patches, film, guiding, guide_choices, guides, cached_groups.
 * Writes: patch_lights, cache. */
KERNEL(sample_cache, cache_job, LANES)
{
    uint patch = job->group * LANES + lane;
    if (job->first_sample == 0)
        kg->write.cache[patch] = cache_begin(kg, patch);
    float4 mean = kg->cache[patch];
    if (mean.x < 0)
        return;
    __global const instance_record *instance = patch_instance(kg, patch);
    surface_point at = patch_point(kg, patch);
    if (patches_guide_lamps(kg))
        point_take_guided_lamp(kg, &at, patch);
    guide_list guides = patch_guides(kg, patch);
    uint start = round_start(job->first_sample), first_index = lane * round_size(start) - start;
    uint seed =
        hash_pair(hash_pair(~instance->seed, kg->scene->seed), job->group - instance->first_patch / LANES);

    path p;
    sampler rng;
    bool continues = false;
    for (uint sample = job->first_sample; sample < job->first_sample + job->sample_count;
         sample += !continues) {
        if (!continues) {
            rng = sampler_make(hash_pair(seed, ~start), first_index + sample);
            ray first = ray_make(at.position, bsdf_direction(&at, sampler_next(&rng)), FAR_AWAY, at.lod);
            float3 of_vpls = kg->scene->bounces > 1 ? vertex_vpls(kg, &at, &rng) : (float3)(0);
            /* Skipping a pair of dimensions gives the first hit other extra numbers than these VPLs had. */
            rng.pair++;
            path_begin(kg, &p, &at, first, kg->scene->bounces - 1, NEE_ONLY_RATIO, &guides, &rng);
            p.radiance = of_vpls * (1 / PI);
        }
        continues = path_step(kg, &p, &rng);
        if (!continues)
            mean = path_mean_add(kg, mean, sum3(p.radiance) < LARGEST_SAMPLE ? p.radiance * PI : (float3)(0),
                                 sample, FIRST_ROUND / 2);
    }
    kg->write.cache[patch] = mean;
}
