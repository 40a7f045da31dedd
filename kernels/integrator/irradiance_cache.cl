/* The irradiance cache. For each patch, it holds the irradiance that a path's next-event estimation does not
 * find there. It is sampled with whole paths, so it has none of the radiosity preview's error, and its noise
 * averages out over the many patches that a texel sees. */

/* As a fraction of the noise floor: in any style but the static one, a dimmer patch has no cache, and paths
 * go on from it. Most of a scene is that dim in any one style, and few paths go there. */
#define DIM_CACHE_FRACTION 0.1F
/* In patch sizes: a patch's paths start up to this far from its centre, on a disc of its own area. The centre
 * alone would overstate the light of a room, which falls towards its corners. */
#define CACHE_SPREAD 0.56F

/* Returns the radiosity preview of the light that the cache holds. */
INLINE float3 cache_preview(const kernel_globals *kg, uint patch)
{
    return patch_indirect_light(kg->patch_lights + patch);
}

/* Before a patch's first paths, this records its present preview and empties its cache. A patch that can have
 * no cache gets NO_SAMPLES.
 *
 * Reads: patches, film.
 * Writes: patch_lights, cache. */
KERNEL_WHERE(begin_cache, cache_job, LANES, job->first_sample == 0)
{
    uint patch = job->group * LANES + lane;
    if (!patch_set_has(job->patches, lane))
        return;
    kg->write.cache[patch] = NO_SAMPLES;
    if (!patch_is_in_use(kg, patch) || kg->patches[patch].validity_radius <= 0)
        return;
    float3 preview = cache_preview(kg, patch);
    kg->write.patch_lights[patch].cached_preview = store3(preview);
    if (kg->sources->style == 0 || largest(preview) >= DIM_CACHE_FRACTION * kg->film->noise_floor)
        kg->write.cache[patch] = 0;
}

INLINE bool cache_job_samples(const kernel_globals *kg, __global const cache_job *job, uint lane)
{
    return patch_set_has(job->patches, lane) && kg->cache[job->group * LANES + lane].x >= 0;
}

/* Begins a path, unless its patch is not being sampled. In each round the patches share one Sobol sequence,
 * as the texels of a block do. */
INLINE bool cache_path_begin(kernel_globals *kg, __global const cache_job *job, uint number, path *p,
                             sampler *rng)
{
    uint place = number - job->first_path, patch = job->group * LANES + place / job->sample_count;
    if (!cache_job_samples(kg, job, patch % LANES))
        return false;
    __global const instance_record *instance = patch_instance(kg, patch);
    surface_point at = patch_point(kg, patch);
    if (patches_guide_lamps(kg))
        point_take_guided_lamp(kg, &at, patch);
    guide_list guides = patch_guides(kg, patch, false);
    uint seed =
        hash_pair(hash_pair(~instance->seed, kg->scene->seed), job->group - instance->first_patch / LANES);
    uint sample = job->first_sample + place % job->sample_count, round = round_start(sample);
    *rng = sampler_make(hash_pair(seed, ~round), patch % LANES * round_size(round) + sample - round);
    kg->ray_count = 0;
    float3 direction = bsdf_direction(&at, sampler_next(rng));
    float spread = lesser(kg->patches[patch].validity_radius, CACHE_SPREAD * instance->patch_size);
    at.position += basis_apply(basis_around(at.face), (float3)(disc_point(sampler_next(rng)) * spread, 0));
    ray first = ray_make(at.position, direction, FAR_AWAY, at.lod);
    float3 of_vpls = kg->scene->bounces > 1 ? vertex_vpls(kg, &at, rng) : (float3)(0);
    /* Skipping a pair of dimensions gives the first hit other extra numbers than these VPLs had. */
    rng->pair++;
    path_begin(kg, p, &at, first, kg->scene->bounces - 1, NEE_ONLY_RATIO, &guides, rng);
    p->radiance = of_vpls * (1 / PI);
    return true;
}

/* Traces the paths of the irradiance cache. A job has numbers for the paths of all its group's patches.
 *
 * Reads: patches, link_summaries, film, patch_lights, guiding, guide_choices, guides, cache,
 * cached_groups.
 * Writes: paths. */
KERNEL_POOLED(sample_cache, cache_job)
{
    path p;
    sampler rng;
    uint number;
    bool is_under_way = false;
    for (;;) {
        while (!is_under_way && pool_draw(kg, pool, &number))
            is_under_way = cache_path_begin(kg, jobs + kg->job_index, number, &p, &rng);
        if (!pool_is_busy(pool))
            return;
        if (is_under_way && !(is_under_way = path_step(kg, &p, &rng))) {
            __global path_record *record = kg->write.paths + number;
            record->irradiance = store3(sum3(p.radiance) < LARGEST_SAMPLE ? p.radiance * PI : (float3)(0));
            record->rays = kg->ray_count, record->unfaded = p.unfaded;
        }
    }
}

/* Adds a round of paths to the cache of each patch that took part.
 *
 * Reads: paths.
 * Writes: cache. */
KERNEL(add_cache, cache_job, GROUP_SIZE)
{
    float4 sums = 0; /* the unfaded throughput, and the number of paths */
    for (uint own = lane; own < LANES; own += GROUP_SIZE) {
        if (!cache_job_samples(kg, job, own))
            continue;
        uint patch = job->group * LANES + own, first = job->first_path + own * job->sample_count;
        float4 mean = paths_mean(kg, first, job->sample_count, job->first_sample, FIRST_ROUND / 2);
        kg->write.cache[patch] +=
            (mean - kg->cache[patch]) * batch_weight(kg, job->first_sample, job->sample_count);
        for (uint number = first; number < first + job->sample_count; number++)
            sums += (float4)(kg->paths[number].unfaded, 1, 0, 0);
    }
    sums = lanes_sum(kg, lane, sums);
    if (lane == 0)
        job->result.unfaded = sums.x / greater(sums.y, 1.0F);
}
