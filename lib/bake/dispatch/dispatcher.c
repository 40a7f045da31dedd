#include "bake/dispatch/dispatcher.h"

#include "base/clock.h"

#include <assert.h>
#include <string.h>

/* However cheap earlier jobs were, no launch has more work-items than this. */
#define MOST_WORK_ITEMS ((size_t)1 << 20)
/* A GPU's compute unit needs about this many work-items to hide the latency of its memory. */
#define ITEMS_A_GPU_UNIT 1024
/* So many times the fewest jobs are enough for dear and cheap ones to even out. */
#define AMPLE_FACTOR 12
/* A job takes a multiple of this many samples, which pays for finding its texel. */
#define SAMPLE_GRAIN 4U
/* A GPU's launch lasts as long as its longest path, however few samples it has. So its jobs take at least
 * LEAST_GPU_SAMPLES, unless an editor is waiting and the slices are shorter than EDITING_SLICE_SECONDS. */
#define EDITING_SLICE_SECONDS 0.005
#define LEAST_GPU_SAMPLES 32U
/* One cheap batch lowers the known cost by at most this factor, in case the next is not so cheap. */
#define FASTEST_FALL 4

void dispatcher_free(dispatcher *dispatch)
{
    ARRAY_FREE(dispatch->current.jobs);
}

static size_t fewest_jobs(const dispatcher *dispatch, kernel_name kernel)
{
    size_t units = MAX(dispatch->device->compute_units, 1), width = kernel_describe(kernel)->width;
    return dispatch->device->is_gpu ? (units * ITEMS_A_GPU_UNIT + width - 1) / width : units;
}

size_t dispatcher_ample_jobs(const dispatcher *dispatch, kernel_name kernel)
{
    return fewest_jobs(dispatch, kernel) * AMPLE_FACTOR;
}

batch *batch_begin(dispatcher *dispatch, workspace *space, kernel_name kernel)
{
    double seconds = dispatch->seconds_a_cost[kernel];
    batch *work = &dispatch->current;
    *work = (batch){.owner = dispatch,
                    .space = space,
                    .kernel = kernel,
                    .jobs = work->jobs,
                    .fewest = fewest_jobs(dispatch, kernel),
                    .budget = seconds > 0 ? dispatch->slice / seconds : 0};
    work->jobs.count = 0;
    ARRAY_RESERVE(work->jobs, 1);
    return work;
}

bool batch_has_room(const batch *work)
{
    return work->count * kernel_describe(work->kernel)->width < MOST_WORK_ITEMS &&
           (work->count < work->fewest || work->cost < work->budget);
}

uint32_t batch_most_samples(const batch *work, size_t waiting)
{
    const dispatcher *dispatch = work->owner;
    double grains = work->budget / (double)CLAMP(waiting, 1, dispatcher_ample_jobs(dispatch, work->kernel)) /
                    SAMPLE_GRAIN;
    uint32_t most = SAMPLE_GRAIN * (uint32_t)CLAMP(grains, 1, LARGEST_ROUND);
    return dispatch->device->is_gpu && dispatch->slice >= EDITING_SLICE_SECONDS ? MAX(most, LEAST_GPU_SAMPLES)
                                                                                : most;
}

void batch_add(batch *work, double cost, const void *job, size_t size)
{
    assert(size == kernel_describe(work->kernel)->job_size);
    byte_array_append(&work->jobs, job, size);
    work->count++;
    work->cost += cost;
}

void batch_send(batch *work)
{
    workspace_write(work->space, BUFFER_JOBS, 0, work->jobs.count / sizeof(word), work->jobs.items);
}

void batch_launch(batch *work, kernel_name kernel, sweep_record sweep)
{
    workspace_launch(work->space, kernel, (launch_record){.job_count = (word)work->count, .sweep = sweep});
}

void batch_fetch(batch *work, buffer_name buffer, size_t count, void *items)
{
    work->fetched = (batch_output){buffer, count, items};
}

void batch_collect(batch *work)
{
    workspace_begin_read(work->space, work->fetched.buffer, 0, work->fetched.count, work->fetched.items);
    workspace_read(work->space, BUFFER_JOBS, 0, work->jobs.count / sizeof(word), work->jobs.items);
    const kernel_info *kernel = kernel_describe(work->kernel);
    uint64_t rays = 0;
    for (size_t at = kernel->rays_offset; at < work->jobs.count; at += kernel->job_size)
        rays += *(const word *)(work->jobs.items + at);
    workspace_count_rays(work->space, work->kernel, rays);
    work->owner->rays += rays;
    work->owner->largest_launch = MAX(work->owner->largest_launch, rays);
}

/* A short launch is mostly overhead, so it can only show that the work is cheaper than was thought. A driver
 * may compile a kernel at its first launch, which says nothing about the next one. */
static void cost_learn(const batch *work, double seconds)
{
    double *known = &work->owner->seconds_a_cost[work->kernel], slice = work->owner->slice;
    double measured = (*known > 0 ? seconds : MIN(seconds, slice)) / work->cost;
    if (*known == 0 || (measured > *known && seconds > slice / 2))
        *known = measured;
    else if (measured < *known)
        *known = MAX(measured, *known / FASTEST_FALL);
}

static void batch_run_timed(batch *work, const kernel_name *kernels, size_t count, sweep_record sweep)
{
    if (!work->count)
        return;
    double start = clock_seconds();
    batch_send(work);
    for (size_t i = 0; i < count; i++)
        if (kernels[i] != NO_KERNEL)
            batch_launch(work, kernels[i], sweep);
    batch_collect(work);
    cost_learn(work, clock_seconds() - start);
}

void batch_run(batch *work)
{
    batch_run_each(work, &work->kernel, 1);
}

void batch_run_then(batch *work, kernel_name second)
{
    batch_run_each(work, (kernel_name[]){work->kernel, second}, 2);
}

void batch_run_each(batch *work, const kernel_name *kernels, size_t count)
{
    batch_run_timed(work, kernels, count, (sweep_record){0});
}

void batch_run_in_sweep(batch *work, const kernel_name *kernels, size_t count, sweep_record sweep)
{
    batch_run_timed(work, kernels, count, sweep);
}

float float_from_bits(word bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
