#include "bake/level.h"

/* Relative changes that a patch passes on. */
#define PREVIEW_TOLERANCE 0.005F
#define SETTLED_TOLERANCE 0.0003F
/* More bounces than this are taken to have converged. */
#define FEW_BOUNCES 16
#define MOST_SWEEPS 128
#define SWEEPS_A_BATCH 3
#define MOST_GROUPS_A_BATCH 512
/* So many patches that are still changing do not hold up the rest. */
#define MOST_STRAGGLERS 48

void sweeper_free(sweeper *sweeps)
{
    ARRAY_FREE(sweeps->jobs);
    ARRAY_FREE(sweeps->reports);
}

bool sweeps_count_bounces(const level *world)
{
    return world->frame.bounces < FEW_BOUNCES;
}

void sweeps_begin(level *world, bool settles)
{
    sweeper *sweeps = &world->solve.sweeps;
    launch_record *launch = &world->run.launch;
    bool counts = sweeps_count_bounces(world);
    sweeps->left = MIN(world->frame.bounces, MOST_SWEEPS) + 1;
    sweeps->settles = settles;
    launch->group_count = (word)world->instances.group_owners.count;
    launch->from_black = counts;
    launch->wake_all = counts || settles;
    launch->passes_on = !counts;
    launch->tolerance = counts ? 0 : settles ? SETTLED_TOLERANCE : PREVIEW_TOLERANCE;

    ARRAY_RESIZE(sweeps->jobs,
                 MIN(launch->group_count, runner_ample_jobs(&world->run, KERNEL_GATHER_PATCHES)));
    for (word i = 0; i < sweeps->jobs.count; i++)
        sweeps->jobs.items[i] = (job_record){.id = i};
}

/* Yields the number of patches that the last one changed. */
static size_t batch_run(runner *run, sweeper *sweeps, uint32_t count)
{
    runner_send(run, sweeps->jobs.items, sweeps->jobs.count);
    for (count = MIN(count, sweeps->left); count > 0; count--, run->launch.sweep++) {
        run->launch.counts_changes = count == 1;
        workspace_launch(run->space, KERNEL_GATHER_PATCHES, run->launch);
        if (--sweeps->left)
            workspace_launch(run->space, KERNEL_REFLECT_PATCHES, run->launch);
        run->launch.from_black = false;
    }
    runner_collect(run, sweeps->jobs.items, sweeps->jobs.count);
    size_t changes = 0;
    EACH_JOB (job, sweeps->jobs)
        changes += job->found;
    return changes;
}

/* A round is one sweep over all groups, and then as many as its changes lead to. */
static bool settling_run(runner *run, sweeper *sweeps)
{
    bool starts_round = run->launch.wake_all;
    size_t changes = batch_run(run, sweeps, starts_round ? 1 : SWEEPS_A_BATCH);
    if (starts_round)
        sweeps->is_last_round = changes <= MOST_STRAGGLERS;
    run->launch.wake_all = !changes;
    return !changes && sweeps->is_last_round;
}

bool sweeps_run(level *world)
{
    runner *run = &world->run;
    sweeper *sweeps = &world->solve.sweeps;
    bool is_at_rest = false;
    if (sweeps_count_bounces(world))
        batch_run(run, sweeps, run->launch.group_count > MOST_GROUPS_A_BATCH ? 1 : SWEEPS_A_BATCH);
    else if (sweeps->settles)
        is_at_rest = settling_run(run, sweeps);
    else
        is_at_rest = batch_run(run, sweeps, SWEEPS_A_BATCH) <= MOST_STRAGGLERS;
    return is_at_rest || !sweeps->left;
}

void sweeps_end(level *world)
{
    runner *run = &world->run;
    sweeper *sweeps = &world->solve.sweeps;
    /* A settling that gave way to an edit may have left any group stirred. */
    run->launch.wake_all = sweeps->settles;
    sweeps->reports.count = 0; /* a device that has failed reports nothing */
    ARRAY_RESIZE(sweeps->reports, run->launch.group_count);
    workspace_zero(run->space, BUFFER_GROUP_REPORTS, 0, sweeps->reports.count);
    workspace_launch(run->space, KERNEL_SMOOTH_PATCHES, run->launch);
    workspace_read(run->space, BUFFER_GROUP_REPORTS, 0, sweeps->reports.count, sweeps->reports.items);
    run->launch.solve++;
}
