/* Finds the patches of a group whose irradiance cache is stale. */

/* Lists the patches whose radiosity preview has moved too far since their samples were begun, and reports how
 * far the group has moved in the mean.
 *
 * Reads: patches, link_summaries, film, patch_lights, cache.
 * Writes: nothing. */
KERNEL(review_cache, cache_review_job, GROUP_SIZE)
{
    float4 kept = 0, stale = 0; /* the relative changes by channel, and the number of patches */
    for (uint own = lane, patch = job->group * LANES + lane; own < LANES;
         own += GROUP_SIZE, patch += GROUP_SIZE) {
        if (kg->cache[patch].x < 0)
            continue;
        __global const patch_light *light = kg->patch_lights + patch;
        float3 now = cache_preview(kg, patch), before = load3(light->cached_preview);
        float level =
            sum3(GREATER(now, before) + load3(light->lamp_light)) + 3 * patch_noise_floor(kg, patch) + TINY;
        float4 change = (float4)((now - before) / level, 1);
        if (sum3(magnitudes(change.xyz)) <= PATCH_STALE_FRACTION) {
            kept += change;
        } else {
            stale += change;
            JOB_OR(job->result.stale.halves + own / 32, 1U << own % 32);
        }
    }
    kept = lanes_sum(kg, lane, kept), stale = lanes_sum(kg, lane, stale);
    if (lane == 0) {
        float count = kept.w + stale.w;
        job->result.is_empty = count == 0;
        job->result.kept_change = store3(kept.xyz / greater(count, 1.0F));
        job->result.stale_change = store3(stale.xyz / greater(count, 1.0F));
    }
}
