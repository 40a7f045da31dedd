#include "bake/dispatch/dispatcher.h"

#include "base/clock.h"

#include <assert.h>

/* However cheap earlier jobs were, no batch has more work-items of its own kernel, or paths, than this. */
#define MOST_WORK_ITEMS ((size_t)1 << 21)
/* A GPU's compute unit needs about this many work-items to hide the latency of its memory. */
#define ITEMS_A_GPU_UNIT 1024
/* A launch is small if it keeps under this fraction of those busy. */
#define SMALL_FRACTION 0.5
/* So many times the jobs that fill a device are enough for dear and cheap ones to even out. */
#define AMPLE_FACTOR 12
/* In seconds: to fill the device, a launch may outlast its slice, but should not outlast this. A slow GPU
 * that drives a display is rather left part idle. */
#define LONGEST_FILLED_LAUNCH 0.015
/* A kernel's latency is the time of a launch that has at most this many times the least items. Smaller
 * launches would be no shorter, so one that is to fill the device may always take the second times as long.
 */
#define SMALL_LAUNCH_FACTOR 3
#define LATENCY_FACTOR 1.6
/* Each launch leaves this much of the latency that is known, so that one stall is soon forgotten. */
#define LATENCY_MEMORY 0.93
/* A GPU's pool ends with a few long paths, so it may take this many slices. */
#define POOL_SLICES 1.5
/* The records of a launch's paths may take this fraction of the device's memory that is still free. */
#define PATH_MEMORY_FRACTION 0.25
/* One cheap batch lowers the known cost by at most this factor, in case the next is not so cheap. */
#define FASTEST_FALL 4

void dispatcher_free(dispatcher *dispatch)
{
    ARRAY_FREE(dispatch->current.jobs);
}

/* Returns the work-items that keep every compute unit busy, with `a_gpu_unit` on each of a GPU's. A pool
 * spreads the paths of even one job over a processor's cores. */
static size_t items_to_fill(const dispatcher *dispatch, kernel_name kernel, size_t a_gpu_unit)
{
    size_t units = MAX(dispatch->device->compute_units, 1);
    return units * (dispatch->device->is_gpu ? a_gpu_unit : MAX(kernel_describe(kernel)->width, 1));
}

size_t dispatcher_ample_jobs(const dispatcher *dispatch, kernel_name kernel)
{
    size_t width = kernel_describe(kernel)->width;
    return (items_to_fill(dispatch, kernel, ITEMS_A_GPU_UNIT) + width - 1) / width * AMPLE_FACTOR;
}

static size_t most_items(workspace *space, kernel_name kernel)
{
    if (kernel_describe(kernel)->width != POOLED)
        return MOST_WORK_ITEMS;
    uint64_t room = workspace_room(space, 0), free_bytes = room - MIN(workspace_size(space), room);
    return (size_t)CLAMP(PATH_MEMORY_FRACTION * (double)free_bytes / sizeof(path_record), 1, MOST_WORK_ITEMS);
}

batch *batch_begin(dispatcher *dispatch, workspace *space, kernel_name kernel)
{
    batch *work = &dispatch->current;
    *work = (batch){.owner = dispatch,
                    .space = space,
                    .kernel = kernel,
                    .jobs = work->jobs,
                    .least_items = items_to_fill(dispatch, kernel, LANES),
                    .full_items = items_to_fill(dispatch, kernel, ITEMS_A_GPU_UNIT),
                    .most_items = most_items(space, kernel)};
    work->jobs.count = 0;
    ARRAY_RESERVE(work->jobs, 1);
    return work;
}

/* Returns how long a launch of the batch's present size may take. */
static double seconds_allowed(const batch *work)
{
    const dispatcher *dispatch = work->owner;
    bool is_gpu_pool = dispatch->device->is_gpu && kernel_describe(work->kernel)->width == POOLED;
    double slice = dispatch->slice * (is_gpu_pool ? POOL_SLICES : 1);
    if (work->items >= work->full_items)
        return slice;
    return MAX(MAX(slice, LONGEST_FILLED_LAUNCH), LATENCY_FACTOR * dispatch->latencies[work->kernel]);
}

bool batch_has_room(const batch *work)
{
    double known = work->owner->seconds_a_cost[work->kernel];
    /* Even a job with no paths has the kernels around its pool to run. */
    size_t items =
        kernel_describe(work->kernel)->width == POOLED ? MAX(work->items, work->count * LANES) : work->items;
    return items < work->most_items &&
           (items < work->least_items || (known > 0 && work->cost * known < seconds_allowed(work)));
}

word batch_number_paths(batch *work, uint32_t count)
{
    work->items += count;
    return (word)work->items - count;
}

void batch_add(batch *work, double cost, const void *job, size_t size)
{
    assert(size == kernel_describe(work->kernel)->job_size);
    byte_array_append(&work->jobs, job, size);
    work->count++;
    work->items += kernel_describe(work->kernel)->width;
    work->cost += cost;
    work->busy_items += kernel_describe(work->kernel)->width * MIN(cost / WHOLE_JOB_COST, 1);
}

void batch_send(batch *work)
{
    workspace_write(work->space, BUFFER_JOBS, 0, work->jobs.count / sizeof(word), work->jobs.items);
    if (kernel_describe(work->kernel)->width == POOLED)
        workspace_reserve(work->space, BUFFER_PATHS, work->items);
}

void batch_launch(batch *work, kernel_name kernel, sweep_record sweep)
{
    workspace_launch(work->space, kernel,
                     (launch_record){.job_count = (word)work->count,
                                     .path_count = (word)work->items,
                                     .is_small = work->busy_items < SMALL_FRACTION * (double)work->full_items,
                                     .sweep = sweep});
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

/* A short launch is mostly overhead, and one that leaves the device part idle is mostly latency, so these can
 * only show that the work is cheaper than was thought. A driver
 * may compile a kernel at its first launch, which says nothing about the next one. */
static void cost_learn(const batch *work, double seconds)
{
    double *known = &work->owner->seconds_a_cost[work->kernel], slice = work->owner->slice;
    double measured = (*known > 0 ? seconds : MIN(seconds, slice)) / work->cost;
    double *latency = &work->owner->latencies[work->kernel];
    bool is_small = *known > 0 && work->items <= SMALL_LAUNCH_FACTOR * work->least_items;
    *latency = MAX(is_small ? seconds : 0, *latency * LATENCY_MEMORY);
    if (*known == 0 ||
        (measured > *known && seconds > seconds_allowed(work) * (work->items < work->full_items ? 1 : 0.5)))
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
