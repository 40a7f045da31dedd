#include "bake/jobs.h"

#include "base/clock.h"

#include <string.h>

#define ITEMS_A_GPU_UNIT 1024
/* What a job that starts from nothing costs, in units. */
#define WHOLE_JOB_UNITS 8
#define AMPLE_FACTOR 12
/* A job takes a multiple of this many samples, where its round has them. */
#define SAMPLE_GRAIN 4U
/* A GPU's launch lasts as long as its longest path, however few samples it has. So unless an editor is
 * waiting for slices shorter than this, its jobs have at least that many. */
#define EDITING_SLICE_SECONDS 0.005
#define LEAST_GPU_SAMPLES 32U

job_record *job_set_add(job_set *set, uint32_t id, word flags)
{
    if (id >= set->places.count)
        ARRAY_RESIZE(set->places, (size_t)id + 1);
    if (!set->places.items[id]) {
        ARRAY_PUSH(set->jobs, (job_record){.id = id});
        set->places.items[id] = (uint32_t)set->jobs.count;
    }
    job_record *job = &set->jobs.items[set->places.items[id] - 1];
    job->flags |= flags;
    return job;
}

bool job_set_has(const job_set *set, uint32_t id)
{
    return id < set->places.count && set->places.items[id];
}

void job_set_clear(job_set *set)
{
    EACH_JOB (job, set->jobs)
        set->places.items[job->id] = 0;
    set->jobs.count = 0;
}

void job_set_free(job_set *set)
{
    ARRAY_FREE(set->jobs);
    ARRAY_FREE(set->places);
}

float job_peak(const job_record *job)
{
    float peak;
    memcpy(&peak, &job->peak, sizeof peak);
    return peak;
}

/* A launch with fewer jobs leaves part of the device idle. */
static size_t runner_fewest_jobs(const runner *run, kernel_name kernel)
{
    size_t units = MAX(run->device->compute_units, 1);
    return run->device->is_gpu ? (units * ITEMS_A_GPU_UNIT + kernel_width(kernel) - 1) / kernel_width(kernel)
                               : units;
}

size_t runner_ample_jobs(const runner *run, kernel_name kernel)
{
    return runner_fewest_jobs(run, kernel) * AMPLE_FACTOR;
}

static double runner_allowance(const runner *run, kernel_name kernel)
{
    double cost = run->seconds_a_unit[kernel];
    return cost > 0 ? run->slice / cost : 0;
}

size_t runner_quota(const runner *run, kernel_name kernel)
{
    size_t most = RUNNER_MOST_ITEMS / kernel_width(kernel);
    return MAX((size_t)fmin(runner_allowance(run, kernel), (double)most), runner_fewest_jobs(run, kernel));
}

batch_plan runner_plan(const runner *run, kernel_name kernel, size_t waiting)
{
    batch_plan plan = {.fewest = runner_fewest_jobs(run, kernel), .allowance = runner_allowance(run, kernel)};
    double grains = plan.allowance / (double)CLAMP(waiting, 1, runner_ample_jobs(run, kernel)) / SAMPLE_GRAIN;
    plan.longest = SAMPLE_GRAIN * (uint32_t)CLAMP(grains, 1, LARGEST_ROUND);
    if (run->device->is_gpu && run->slice >= EDITING_SLICE_SECONDS)
        plan.longest = MAX(plan.longest, LEAST_GPU_SAMPLES);
    return plan;
}

void runner_send(runner *run, job_record *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        jobs[i].rays = jobs[i].found = jobs[i].peak = 0;
    workspace_write(run->space, BUFFER_JOBS, 0, count, jobs);
    run->launch.job_count = (word)count;
}

void runner_collect(runner *run, job_record *jobs, size_t count)
{
    workspace_read(run->space, BUFFER_JOBS, 0, count, jobs);
    uint64_t rays = 0;
    for (size_t i = 0; i < count; i++)
        rays += jobs[i].rays;
    run->rays += rays;
    run->largest_launch = MAX(run->largest_launch, rays);
}

/* A short launch is mostly overhead, so it can only show that the work is cheaper than was thought. A driver
 * may compile a kernel at its first launch, which says nothing about the next. */
static void runner_learn(runner *run, kernel_name kernel, double seconds, double units)
{
    double *cost = &run->seconds_a_unit[kernel],
           measured = (*cost > 0 ? seconds : MIN(seconds, run->slice)) / units;
    if (*cost == 0 || (measured > *cost && seconds > run->slice / 2))
        *cost = measured;
    else if (measured < *cost)
        *cost = MAX(measured, *cost / 4);
}

void runner_batch(runner *run, kernel_name kernel, kernel_name summary, job_record *jobs, size_t count,
                  double units)
{
    if (!count)
        return;
    double start = clock_seconds();
    runner_send(run, jobs, count);
    workspace_launch(run->space, kernel, run->launch);
    if (summary != KERNEL_COUNT)
        workspace_launch(run->space, summary, run->launch);
    runner_collect(run, jobs, count);
    runner_learn(run, kernel, clock_seconds() - start, units);
}

static double job_units(const job_record *job)
{
    return (job->flags & JOB_WHOLE ? WHOLE_JOB_UNITS : 1) * (double)MAX(job->count, 1);
}

bool runner_pass(runner *run, kernel_name kernel, kernel_name summary, job_array *jobs)
{
    size_t fewest = runner_fewest_jobs(run, kernel), most = RUNNER_MOST_ITEMS / kernel_width(kernel),
           count = 0;
    double allowance = runner_allowance(run, kernel), units = 0;
    while (run->cursor + count < jobs->count && count < most && (count < fewest || units < allowance))
        units += job_units(&jobs->items[run->cursor + count++]);
    runner_batch(run, kernel, summary, jobs->items + run->cursor, count, units);
    run->cursor += count;
    if (run->cursor < jobs->count)
        return false;
    run->cursor = 0;
    return true;
}
