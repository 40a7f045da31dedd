#include "bake/radiosity/solver.h"

/* A patch passes on a relative change above this: in a preview, where it must be quick, and in settling,
 * where it must be far below the tolerances by which samples go stale. */
#define PREVIEW_TOLERANCE 0.005F
#define SETTLED_TOLERANCE 0.0003F
/* With this many bounces or more, the light is solved to convergence instead of being counted. */
#define MANY_BOUNCES 16
/* A closed white room would never come to rest. */
#define MOST_SWEEPS 128
/* So many sweeps are launched with one wait. Hardly any change comes to rest in one such batch, so a
 * preview's first is twice as long, and so are those of settling. */
#define SWEEPS_A_BATCH 3
/* Where bounces are counted, every sweep visits all groups. Over more than this many, each has a wait. */
#define MOST_GROUPS_A_BATCH 512
/* So many patches that are still changing do not hold up the rest. */
#define MOST_STRAGGLERS 48

solver solver_make(dispatcher *dispatch, const device_scene *resident)
{
    /* The numbers start at 1, since a new group's record holds zeros. */
    return (solver){.dispatch = dispatch, .scene = resident, .sweep = {.solve = 1, .number = 1}};
}

void solver_free(solver *solve)
{
    ARRAY_FREE(solve->reports);
}

bool solver_counts_bounces(const solver *solve)
{
    return solve->scene->constants.bounces < MANY_BOUNCES;
}

void solver_begin(solver *solve, solve_mode mode)
{
    sweep_record *sweep = &solve->sweep;
    bool counts = solver_counts_bounces(solve);
    solve->mode = mode;
    solve->has_swept = false;
    solve->sweeps_left = MIN(solve->scene->constants.bounces, MOST_SWEEPS) + 1;
    sweep->group_count = device_scene_group_count(solve->scene);
    sweep->from_black = counts;
    sweep->visits_all = counts || mode == SOLVE_SETTLE;
    sweep->propagates = !counts;
    sweep->tolerance = counts ? 0 : mode == SOLVE_SETTLE ? SETTLED_TOLERANCE : PREVIEW_TOLERANCE;
}

static batch *jobs_send(const solver *solve, workspace *layer)
{
    batch *work = batch_begin(solve->dispatch, layer, KERNEL_GATHER_PATCHES);
    size_t count =
        MIN(solve->sweep.group_count, dispatcher_ample_jobs(solve->dispatch, KERNEL_GATHER_PATCHES));
    for (word i = 0; i < count; i++)
        BATCH_ADD(work, 1, sweep_job, .index = i);
    batch_send(work);
    return work;
}

/* Returns the number of patches that the last of the sweeps changed. */
static size_t sweeps_run(solver *solve, workspace *layer, uint32_t count)
{
    sweep_record *sweep = &solve->sweep;
    batch *work = jobs_send(solve, layer);
    for (count = MIN(count, solve->sweeps_left); count > 0; count--, sweep->number++) {
        sweep->counts_changes = count == 1;
        batch_launch(work, KERNEL_GATHER_PATCHES, *sweep);
        if (--solve->sweeps_left)
            batch_launch(work, KERNEL_REFLECT_PATCHES, *sweep);
        sweep->from_black = false;
    }
    batch_collect(work);
    size_t changes = 0;
    EACH_JOB (sweep_job, job, work)
        changes += job->result.changed_patches;
    return changes;
}

/* A round of settling is one sweep over all groups, and then as many as its changes lead to. */
static bool settling_run(solver *solve, workspace *layer)
{
    bool starts_round = solve->sweep.visits_all;
    size_t changes = sweeps_run(solve, layer, starts_round ? 1 : 2 * SWEEPS_A_BATCH);
    if (starts_round)
        solve->is_last_round = changes <= MOST_STRAGGLERS;
    solve->sweep.visits_all = !changes;
    return !changes && solve->is_last_round;
}

bool solver_run(solver *solve, workspace *layer)
{
    bool is_at_rest = false;
    if (solver_counts_bounces(solve))
        sweeps_run(solve, layer, solve->sweep.group_count > MOST_GROUPS_A_BATCH ? 1 : SWEEPS_A_BATCH);
    else if (solve->mode == SOLVE_SETTLE)
        is_at_rest = settling_run(solve, layer);
    else
        is_at_rest = sweeps_run(solve, layer, SWEEPS_A_BATCH * (solve->has_swept ? 1 : 2)) <= MOST_STRAGGLERS;
    solve->has_swept = true;
    return is_at_rest || !solve->sweeps_left;
}

void solver_end(solver *solve, workspace *layer)
{
    /* An earlier settling that gave way to an edit may have left any group changed. */
    solve->sweep.visits_all = solve->mode == SOLVE_SETTLE;
    solve->reports.count = 0; /* so that a device that has failed reports nothing */
    ARRAY_RESIZE(solve->reports, solve->sweep.group_count);
    workspace_zero(layer, BUFFER_GROUP_REPORTS, 0, solve->reports.count);
    batch_launch(jobs_send(solve, layer), KERNEL_SMOOTH_PATCHES, solve->sweep);
    workspace_read(layer, BUFFER_GROUP_REPORTS, 0, solve->reports.count, solve->reports.items);
    solve->sweep.solve++;
}
