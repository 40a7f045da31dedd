/* Decides whether a block's bounce term is stale, by how far its radiosity preview has moved since its
 * samples were begun. The preview is free of noise, and small edits add up in it. */

/* A stale texel keeps the detail that it showed, offset by the preview's change. That fades to the plain
 * preview as the change nears this fraction of its light. */
#define KEPT_DETAIL_LIMIT 0.25F
/* A change in openness counts this much of the same relative change in light. */
#define OPENNESS_WEIGHT 0.25F
/* Light that is even over the hemisphere has this mean cosine, which is the length of its dominant
 * direction. */
#define UNIFORM_MEAN_COSINE (2.0F / 3)
/* Two counts of at most LANES share one channel of a sum. The second is in units of this. */
#define SECOND_COUNT (2 * LANES)

/* Discards a texel's bounce samples, and makes it show the preview until it has new ones. */
INLINE void texel_restart(const kernel_globals *kg, uint texel, float4 preview, bool keeps_detail)
{
    uint cell = texel_cell(kg, texel);
    float3 now = preview.xyz, before = load3(kg->first_previews[cell]), shown = now;
    if (keeps_detail) {
        float change = sum3(magnitudes(now - before)) / (KEPT_DETAIL_LIMIT * sum3(before) + TINY);
        if (change < 1) {
            float3 offset = GREATER(load3(kg->shown[cell]) + now - before, (float3)(0));
            shown = offset + (now - offset) * change;
        }
    }
    kg->write.shown[cell] = store3(shown);
    kg->write.first_previews[cell] = store3(now);
    kg->write.bounce[cell].x = NO_SAMPLES;
    if (kg->film->has_extras) {
        __global extras_record *extras = kg->write.extras + texel;
        extras->shown_direction = store3(normal_unpack(kg->texels[texel].normal) * UNIFORM_MEAN_COSINE);
        extras->shown_openness = extras->first_openness = preview.w;
    }
}

/* Returns how far a texel's preview has moved since its samples were begun, as a fraction of all its
 * light. */
INLINE float preview_change(const kernel_globals *kg, uint cell, float3 now)
{
    float least = 3 * kg->film->negligible_light + TINY;
    return sum3(magnitudes(now - load3(kg->first_previews[cell]))) /
           (sum3(now + kg->direct[cell].xyz) + least);
}

/* Applies the lenient tolerance to eight texels only, one from each row and each column. */
INLINE bool block_seems_unchanged(const kernel_globals *kg, uint block)
{
    float excess = 0;
    for (uint row = 0; row < BLOCK_SIDE; row++) {
        uint texel = block * LANES + row * BLOCK_SIDE + (3 * row + 1) % BLOCK_SIDE;
        if (texel_is_sampled(kg, texel))
            excess +=
                preview_change(kg, texel_cell(kg, texel), texel_preview(kg, texel).xyz) - LENIENT_FRACTION;
    }
    return excess < 0;
}

/* Restarts a block from its preview if the mean change of its texels exceeds the tolerance. It also reports
 * the block's light and counts its buried and unbound texels.
 *
 * Reads: texels, statuses, bindings, film, film_slots, direct, smoothed.
 * Writes: extras, bounce, first_previews, shown. */
KERNEL_WHERE(review_bounce, bounce_review_job, GROUP_SIZE,
             !job->may_skip || !block_seems_unchanged(kg, job->block))
{
    float4 previews[MEMBERS_PER_LANE];
    float3 light = 0, peak = 0;
    float change = 0;
    uint first = job->block * LANES + lane, cells = texel_cell(kg, first), counted = 0, buried = 0,
         unbound = 0;
    for (uint i = 0; i < MEMBERS_PER_LANE; i++) {
        if (!texel_is_sampled(kg, first + i))
            continue;
        counted++, buried += kg->statuses[first + i].state == STATE_BURIED;
        unbound += kg->statuses[first + i].state > STATE_BURIED && !kg->bindings[first + i].weights;
        lanes_set_bits(&job->result.has_rivals, kg->statuses[first + i].rivals != 0);
        previews[i] = texel_preview(kg, first + i);
        float3 total = previews[i].xyz;
        peak = GREATER(peak, total);
        if (cells != NONE) {
            change += preview_change(kg, cells + i, total);
            total += kg->direct[cells + i].xyz;
        }
        if (kg->film->has_extras)
            change += OPENNESS_WEIGHT * fabs(previews[i].w - kg->extras[first + i].first_openness);
        light += total;
    }
    JOB_MAX(&job->result.peak_bits, as_uint(largest(peak)));
    float4 sums =
        lanes_sum(kg, lane, (float4)(luminance(light), change, counted, buried + unbound * SECOND_COUNT));
    float tolerance = job->is_lenient ? LENIENT_FRACTION : STALE_FRACTION;
    bool is_stale = cells != NONE && (job->drops_samples || !(sums.y <= tolerance * sums.z));
    if (lane == 0) {
        job->result.is_stale = is_stale;
        job->result.luminance = sums.x;
        job->result.buried_texels = (uint)sums.w % SECOND_COUNT;
        job->result.unbound_texels = (uint)sums.w / SECOND_COUNT;
    }
    for (uint i = 0; i < MEMBERS_PER_LANE && is_stale; i++)
        if (texel_is_sampled(kg, first + i))
            texel_restart(kg, first + i, previews[i], !job->drops_samples);
}
