/* Sets of jobs for the kernels, and a runner that cuts them into launches which take about a given time. */
#pragma once

#include "device/workspace.h"

typedef ARRAY(job_record) job_array;

/* At most one job for each block, group or probe, in the order in which they were added. */
typedef struct job_set {
    job_array jobs;
    index_array places; /* by id: 1 + the job's index, or 0 */
} job_set;

/* Adds the flags to the job for `id`. The pointer lasts until the next addition. */
job_record *job_set_add(job_set *set, uint32_t id, word flags);
bool job_set_has(const job_set *set, uint32_t id);
void job_set_clear(job_set *set);
void job_set_free(job_set *set);

float job_peak(const job_record *job);

#define EACH_JOB(job, array)                                                                                 \
    for (job_record *job = (array).items; job != (array).items + (array).count; job++) /* NOLINT */

/* However cheap earlier jobs were, no launch has more work-items, so none can trip a display's watchdog. */
#define RUNNER_MOST_ITEMS ((size_t)1 << 20)

typedef struct runner {
    workspace *space;
    const device_info *device;
    launch_record launch; /* for every launch, apart from its count */
    double slice;         /* seconds that a launch should take */
    double seconds_a_unit[KERNEL_COUNT];
    size_t cursor; /* into the jobs of an unfinished pass */
    uint64_t rays, largest_launch;
} runner;

/* The plain jobs that make one launch. Work is measured in units: one for a plain job, and more for one that
 * is known to cost more. */
size_t runner_quota(const runner *run, kernel_name kernel);

/* So many keep the device busy even though they differ in cost. */
size_t runner_ample_jobs(const runner *run, kernel_name kernel);

/* A launch of a kernel whose jobs can be cut to any number of samples. */
typedef struct batch_plan {
    size_t fewest;             /* jobs */
    double samples, allowance; /* of all its jobs: so far, and at most */
    uint32_t longest;          /* samples of one job */
} batch_plan;

/* The fewer jobs are `waiting`, the more samples each may take. */
batch_plan runner_plan(const runner *run, kernel_name kernel, size_t waiting);

static inline bool batch_plan_has_room(const batch_plan *plan, size_t job_count)
{
    return job_count < RUNNER_MOST_ITEMS / LANES &&
           (job_count < plan->fewest || plan->samples < plan->allowance);
}

static inline bool runner_is_starting(const runner *run)
{
    return run->cursor == 0;
}

/* The two ends of any launches over the same jobs. Collecting waits, and puts the results in the jobs. */
void runner_send(runner *run, job_record *jobs, size_t count);
void runner_collect(runner *run, job_record *jobs, size_t count);

/* Runs `kernel` over the jobs, then `summary` unless that is KERNEL_COUNT, and learns the cost of a unit. */
void runner_batch(runner *run, kernel_name kernel, kernel_name summary, job_record *jobs, size_t count,
                  double units);
/* Runs the next batch of a pass over all the jobs, and yields whether that was the last. */
bool runner_pass(runner *run, kernel_name kernel, kernel_name summary, job_array *jobs);
