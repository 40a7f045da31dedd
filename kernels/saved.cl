/* Copies the samples of blocks to and from `saved`, job after job. A job's flags name the terms. */

INLINE __global float *texel_saved(const world *w, __global const job_record *job, uint lane)
{
    return w->saved + ((job - w->jobs) * LANES + lane) * SAVED_FLOATS(w->frame->has_extras);
}

KERNEL(save_texels, LANES)
{
    uint texel = job->id * LANES + lane, cell = texel_cell(w, texel);
    __global float *saved = texel_saved(w, job, lane);
    __global const extras_record *extras = w->extras + texel;
    for (uint i = 0; i < SAVED_FLOATS(w->frame->has_extras); i++)
        saved[i] = 0;
    if (!texel_is_sampled(w, texel))
        return;
    if (job->flags & JOB_DIRECT)
        vstore4(w->direct[cell], SAVED_DIRECT, saved);
    if (job->flags & JOB_BOUNCE)
        vstore4(w->bounce[cell], SAVED_BOUNCE, saved);
    if (w->frame->has_extras && (job->flags & JOB_DIRECT)) {
        vstore4((float4)(load3(extras->direct_flow), 0), SAVED_DIRECT_FLOW, saved);
        vstore4(vload4(0, extras->visibility), SAVED_VISIBILITY, saved);
    }
    if (w->frame->has_extras && (job->flags & JOB_BOUNCE))
        vstore4((float4)(load3(extras->bounce_flow), extras->openness), SAVED_BOUNCE_FLOW, saved);
}

/* The numbers come from outside, so any that no sample can have given becomes 0. */
INLINE float4 saved_read(__global const float *saved, uint row, float least)
{
    float4 value = vload4(row, saved);
    return value >= (float4)(least, least, least, -LARGEST_SAMPLE) & value <= LARGEST_SAMPLE ? value
                                                                                             : (float4)(0);
}

KERNEL(restore_texels, LANES)
{
    uint texel = job->id * LANES + lane, cell = texel_cell(w, texel);
    __global const float *saved = texel_saved(w, job, lane);
    __global extras_record *extras = w->extras + texel;
    if (!texel_is_sampled(w, texel))
        return;
    if (job->flags & JOB_DIRECT)
        w->direct[cell] = saved_read(saved, SAVED_DIRECT, 0);
    if (job->flags & JOB_BOUNCE)
        w->bounce[cell] = saved_read(saved, SAVED_BOUNCE, 0);
    if (w->frame->has_extras && (job->flags & JOB_DIRECT)) {
        extras->direct_flow = store3(saved_read(saved, SAVED_DIRECT_FLOW, -LARGEST_SAMPLE).xyz);
        vstore4(saved_read(saved, SAVED_VISIBILITY, 0), 0, extras->visibility);
    }
    if (w->frame->has_extras && (job->flags & JOB_BOUNCE)) {
        float4 flow = saved_read(saved, SAVED_BOUNCE_FLOW, -LARGEST_SAMPLE);
        extras->bounce_flow = store3(flow.xyz), extras->openness = flow.w;
    }
}
