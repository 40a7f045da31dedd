/* Decides whether an edit has made a block's direct term stale. */

/* The lights that matter are the edited ones, and those whose rays can pass through the edit. The block is
 * stale if one of them has reached it before, however thinly, or if any of its texels has a dirty shadow ray
 * to one.
 *
 * Reads: texels, statuses, reviewed_lights.
 * Writes: nothing. */
KERNEL(review_direct, direct_review_job, LANES)
{
    uint texel = job->block * LANES + lane;
    if (job->result.is_stale || !texel_is_sampled(kg, texel))
        return;
    float3 position = load3(kg->texels[texel].position);
    for (uint entry = 0; entry < job->light_count; entry++) {
        __global const light_record *light = kg->lights + kg->reviewed_lights[entry];
        bool is_edited = kg->reviewed_lights[entry] >= kg->sources->light_count;
        if (!(is_edited || light_passes_edit(kg, light, position, kg->blocks[job->block].texel_size)) ||
            light_direct_share(light, position) <= 0)
            continue;
        if (job->reached_lights & LIGHT_BIT(light->slot)) {
            lanes_set_bits(&job->result.is_stale, 1);
            return;
        }
        surface_point at = texel_point(kg, texel);
        for (uint i = 0; i < DIRECT_REVIEW_SAMPLES; i++) {
            ray shadow;
            light_sample sample = direct_sample(kg, light, texel, &at, i, false, &shadow);
            if (largest(light_sample_irradiance(&sample, &at)) > 0 && shadow_is_dirty(kg, light, &shadow)) {
                lanes_set_bits(&job->result.is_stale, 1);
                return;
            }
        }
    }
}
