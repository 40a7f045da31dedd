/* Decides whether a group's irradiance cache is stale. */

/* The cache is stale if the radiosity preview of its patches has moved too far since its samples were begun,
 * or if none of them has a cached value.
 *
 * Reads: film, patch_lights, cache.
 * Writes: nothing. */
KERNEL(review_cache, cache_review_job, GROUP_SIZE)
{
    float4 sums = 0; /* the squared relative changes, and the number of patches */
    for (uint i = 0, patch = job->group * LANES + lane; i < MEMBERS_PER_LANE; i++, patch++) {
        if (kg->cache[patch].x < 0)
            continue;
        __global const patch_light *light = kg->patch_lights + patch;
        float3 now = cache_preview(kg, patch);
        float level = sum3(now + load3(light->lamp_light)) + 3 * kg->film->negligible_light + TINY;
        sums += (float4)(square(lesser(sum3(magnitudes(now - load3(light->cached_preview))) / level, 1.0F)),
                         1, 0, 0);
    }
    sums = lanes_sum(kg, lane, sums);
    if (lane == 0)
        job->result.is_stale = !(sums.x <= square(CACHE_STALE_FRACTION) * sums.y) || sums.y == 0;
}
