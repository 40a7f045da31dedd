/* Copies the means of blocks between the film and `saved_samples`, for checkpoints and shards. */

/* Returns where a lane's texel starts in `saved_samples`, in floats. */
INLINE size_t saved_offset(const kernel_globals *kg, uint lane)
{
    return ((size_t)kg->job_index * LANES + lane) * SAVED_FLOATS(kg->film->has_extras);
}

/* Copies the terms that the job names out of the film. All other floats are set to zero.
 *
 * Reads: statuses, extras, film, film_slots, direct, bounce.
 * Writes: saved_samples. */
KERNEL(save_texels, transfer_job, LANES)
{
    uint texel = job->block * LANES + lane, cell = texel_cell(kg, texel);
    __global float *saved = kg->write.saved_samples + saved_offset(kg, lane);
    __global const extras_record *extras = kg->extras + texel;
    for (uint i = 0; i < SAVED_FLOATS(kg->film->has_extras); i++)
        saved[i] = 0;
    if (!texel_is_sampled(kg, texel))
        return;
    if (job->has_direct)
        vstore4(kg->direct[cell], SAVED_DIRECT, saved);
    if (job->has_bounce)
        vstore4(kg->bounce[cell], SAVED_BOUNCE, saved);
    if (kg->film->has_extras && job->has_direct) {
        vstore4((float4)(load3(extras->direct_moment), 0), SAVED_DIRECT_MOMENT, saved);
        vstore4(vload4(0, extras->visibility), SAVED_VISIBILITY, saved);
    }
    if (kg->film->has_extras && job->has_bounce)
        vstore4((float4)(load3(extras->bounce_moment), extras->openness), SAVED_BOUNCE_MOMENT, saved);
}

/* Reads one row. The numbers come from a file, so any that no sample could have produced becomes 0. `least`
 * is the lower limit of the first three. */
INLINE float4 saved_read(__global const float *saved, uint row, float least)
{
    float4 value = vload4(row, saved);
    return value >= (float4)(least, least, least, -LARGEST_SAMPLE) & value <= LARGEST_SAMPLE ? value
                                                                                             : (float4)(0);
}

/* Copies the terms that the job names into the film.
 *
 * Reads: statuses, saved_samples, film, film_slots.
 * Writes: extras, direct, bounce, histories. */
KERNEL(restore_texels, transfer_job, LANES)
{
    uint texel = job->block * LANES + lane, cell = texel_cell(kg, texel);
    __global const float *saved = kg->saved_samples + saved_offset(kg, lane);
    __global extras_record *extras = kg->write.extras + texel;
    if (!texel_is_sampled(kg, texel))
        return;
    if (job->has_direct)
        kg->write.direct[cell] = saved_read(saved, SAVED_DIRECT, 0);
    if (job->has_bounce) {
        kg->write.bounce[cell] = saved_read(saved, SAVED_BOUNCE, 0);
        __global block_history *history = kg->write.histories + cell / LANES;
        if (job->path_count) {
            history->path_counts[lane] = job->path_count;
            history->squares[lane] =
                square(luminance(kg->bounce[cell].xyz)) + square(kg->bounce[cell].w) * (float)job->path_count;
        }
    }
    if (kg->film->has_extras && job->has_direct) {
        extras->direct_moment = store3(saved_read(saved, SAVED_DIRECT_MOMENT, -LARGEST_SAMPLE).xyz);
        vstore4(saved_read(saved, SAVED_VISIBILITY, 0), 0, extras->visibility);
    }
    if (kg->film->has_extras && job->has_bounce) {
        float4 row = saved_read(saved, SAVED_BOUNCE_MOMENT, -LARGEST_SAMPLE);
        extras->bounce_moment = store3(row.xyz), extras->openness = row.w;
    }
}
