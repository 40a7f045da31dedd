/* Decides whether an edit may have changed a block's bounce term, by how far its radiosity preview has moved.
 * The preview's rays are fixed, so it does not move by chance, and small edits add up in it. But they are too
 * few to measure a small change, so that only puts the block in doubt. */

/* A stale texel keeps the detail that it showed, offset by the preview's change. That fades to the plain
 * preview as the change nears this fraction of its light. */
#define KEPT_DETAIL_LIMIT 0.25F
/* Light that is even over the hemisphere has this mean cosine, which is the length of its dominant
 * direction. */
#define UNIFORM_MEAN_COSINE (2.0F / 3)
/* Two counts of at most LANES share one channel of a sum. The second is in units of this. */
#define SECOND_COUNT (2 * LANES)

/* Returns how far a texel's preview has moved in each channel, as a fraction of all its light. */
INLINE float3 preview_change(const kernel_globals *kg, uint cell, float3 now)
{
    float3 before = load3(kg->first_previews[cell]);
    float least = 3 * kg->film->negligible_light + TINY;
    return (now - before) / (sum3(0.5F * (now + before) + kg->direct[cell].xyz) + least);
}

/* Makes a texel show the change in its preview, until it is filtered again. */
INLINE void texel_shift(const kernel_globals *kg, uint cell, float3 now, bool keeps_detail)
{
    float3 before = load3(kg->first_previews[cell]), shown = now;
    if (keeps_detail) {
        float change = sum3(magnitudes(now - before)) / (KEPT_DETAIL_LIMIT * sum3(before) + TINY);
        if (change < 1) {
            float3 offset = GREATER(load3(kg->shown[cell]) + now - before, (float3)(0));
            shown = offset + (now - offset) * change;
        }
    }
    kg->write.shown[cell] = store3(shown);
}

/* Marks the cubes of this lane's texels in a stale block. They may lie far apart, so only those that have
 * changed say so. */
INLINE void texels_mark_changes(const kernel_globals *kg, uint first, const float *changes)
{
    float3 marked = FAR_AWAY;
    for (uint i = 0; i < MEMBERS_PER_LANE; i++) {
        if (!texel_is_sampled(kg, first + i))
            continue;
        float3 cube = texel_cube(kg, first + i, 0);
        if (sum3(magnitudes(cube - marked)) != 0 &&
            (!(changes[i] <= STALE_FRACTION) ||
             edit_is_near(kg, load3(kg->texels[first + i].position), kg->film->change_cube)))
            cube_mark_change(kg, marked = cube);
    }
}

INLINE void texel_apply_verdict(const kernel_globals *kg, uint texel, float4 preview, uint verdict,
                                bool keeps_detail)
{
    uint cell = texel_cell(kg, texel);
    if (verdict >= VERDICT_SHIFTED)
        texel_shift(kg, cell, preview.xyz, keeps_detail);
    kg->write.first_previews[cell] = store3(preview.xyz);
    if (verdict == VERDICT_STALE)
        kg->write.bounce[cell].x = NO_SAMPLES;
    if (!kg->film->has_extras)
        return;
    __global extras_record *extras = kg->write.extras + texel;
    extras->first_openness = preview.w;
    if (verdict == VERDICT_STALE) {
        extras->shown_direction = store3(normal_unpack(kg->texels[texel].normal) * UNIFORM_MEAN_COSINE);
        extras->shown_openness = preview.w;
    }
}

INLINE void review_prefetch(const kernel_globals *kg, uint texel)
{
    uint cell = texel_cell(kg, texel);
    PREFETCH(kg->statuses + texel, 1), PREFETCH(kg->bindings + texel, 1);
    if (cell != NONE)
        PREFETCH(kg->first_previews + cell, 1), PREFETCH(kg->direct + cell, 1);
}

/* Returns one of eight texels that stand for a block, one from each row and each column. */
INLINE uint block_spot(uint block, uint row)
{
    return block * LANES + row * BLOCK_SIDE + (3 * row + 1) % BLOCK_SIDE;
}

/* Applies the lenient tolerance to those texels only. They lie far apart in memory, so it starts to load
 * those of the `next` block meanwhile. */
INLINE bool block_seems_unchanged(const kernel_globals *kg, uint block, uint next)
{
    float excess = 0;
    for (uint row = 0; row < BLOCK_SIDE; row++) {
        uint texel = block_spot(block, row);
        review_prefetch(kg, block_spot(next, row));
        if (texel_is_sampled(kg, texel))
            excess +=
                sum3(magnitudes(preview_change(kg, texel_cell(kg, texel), texel_preview(kg, texel).xyz))) -
                LENIENT_FRACTION;
    }
    return excess < 0;
}

/* The last job of a launch returns its own. */
INLINE uint next_job_block(const kernel_globals *kg, __global const bounce_review_job *job,
                           launch_record launch)
{
    return kg->job_index + 1 < launch.job_count ? job[1].block : job->block;
}

/* Judges a block by the mean change of its texels. It also reports
 * the block's light and counts its buried and unbound texels.
 *
 * Reads: texels, statuses, bindings, film, film_slots, direct, smoothed.
 * Writes: extras, bounce, first_previews, shown, changed_cubes. */
KERNEL_WHERE(review_bounce, bounce_review_job, GROUP_SIZE,
             !job->may_skip || !block_seems_unchanged(kg, job->block, next_job_block(kg, job, launch)))
{
    float4 previews[MEMBERS_PER_LANE];
    float3 light = 0, peak = 0, drift = 0;
    float changes[MEMBERS_PER_LANE], change = 0;
    uint first = job->block * LANES + lane, cells = texel_cell(kg, first), counted = 0, buried = 0,
         unbound = 0, rivals = 0;
    for (uint i = 0; i < MEMBERS_PER_LANE; i++) {
        if (!texel_is_sampled(kg, first + i))
            continue;
        counted++, buried += kg->statuses[first + i].state == STATE_BURIED;
        unbound += kg->statuses[first + i].state > STATE_BURIED && !kg->bindings[first + i].weights;
        rivals |= kg->statuses[first + i].rivals;
        previews[i] = texel_preview(kg, first + i);
        float3 total = previews[i].xyz;
        peak = GREATER(peak, total);
        if (cells != NONE) {
            float3 moved = preview_change(kg, cells + i, total);
            changes[i] = sum3(magnitudes(moved));
            change += changes[i], drift += moved;
            total += kg->direct[cells + i].xyz;
        }
        if (kg->film->has_extras)
            change += OPENNESS_WEIGHT * fabs(previews[i].w - kg->extras[first + i].first_openness);
        light += total;
    }
    lanes_set_bits(&job->result.has_rivals, rivals != 0);
    JOB_MAX(&job->result.peak_bits, as_uint(largest(peak)));
    float4 sums =
        lanes_sum(kg, lane, (float4)(luminance(light), change, counted, buried + unbound * SECOND_COUNT));
    change = sums.y / greater(sums.z, 1.0F),
    drift = lanes_sum(kg, lane, (float4)(drift, 0)).xyz / greater(sums.z, 1.0F);
    uint verdict = cells == NONE                   ? VERDICT_UNCHANGED
                   : job->drops_samples            ? VERDICT_STALE
                   : change <= job->tolerance      ? VERDICT_UNCHANGED
                   : !(change <= job->most_change) ? VERDICT_STALE
                   : change > LENIENT_FRACTION     ? VERDICT_SHIFTED
                                                   : VERDICT_DOUBTED;
    if (lane == 0) {
        job->result.verdict = verdict;
        job->result.drift = store3(drift);
        job->result.luminance = sums.x;
        job->result.buried_texels = (uint)sums.w % SECOND_COUNT;
        job->result.unbound_texels = (uint)sums.w / SECOND_COUNT;
    }
    for (uint i = 0; i < MEMBERS_PER_LANE && verdict != VERDICT_UNCHANGED; i++)
        if (texel_is_sampled(kg, first + i))
            texel_apply_verdict(kg, first + i, previews[i], verdict, !job->drops_samples);
    if (verdict == VERDICT_STALE)
        texels_mark_changes(kg, first, changes);
}

INLINE bool texel_is_blind(const kernel_globals *kg, __global const blind_review_job *job, uint texel)
{
    return kg->statuses[texel].state > STATE_BURIED && (job->is_unexplained || !kg->bindings[texel].weights);
}

/* Looks for a change of light beside the texels of a block that the preview is blind to.
 *
 * Reads: texels, statuses, bindings, film, changed_cubes.
 * Writes: nothing. */
KERNEL(review_blind, blind_review_job, LANES)
{
    uint texel = job->block * LANES + lane;
    if (texel_is_blind(kg, job, texel) && texel_is_near_change(kg, texel))
        lanes_set_bits(&job->result.is_near_change, 1);
}

/* Marks those texels as changed if no replay can tell whether they have.
 *
 * Reads: texels, statuses, bindings, film.
 * Writes: changed_cubes. */
KERNEL_WHERE(mark_blind, blind_review_job, LANES, job->result.is_near_change && !job->has_witness)
{
    if (texel_is_blind(kg, job, job->block * LANES + lane))
        texel_mark_change(kg, job->block * LANES + lane);
}
