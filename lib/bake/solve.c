#include "bake/level.h"

/* Relative changes that a patch passes on. */
#define PREVIEW_TOLERANCE 0.003F
#define SETTLED_TOLERANCE 0.0003F
/* Fewer bounces than this are counted exactly, from black. More are taken to have converged. */
#define FEW_BOUNCES 16
#define MOST_SWEEPS 128
#define SWEEPS_A_BATCH 3
#define MOST_GROUPS_A_BATCH 512
/* A preview does not wait for this many patches that are still changing. */
#define MOST_STRAGGLERS 48

void solver_free(solver *solve)
{
    job_set_free(&solve->groups);
    ARRAY_FREE(solve->reached);
}

static void groups_add_all(const level *world, job_set *groups, word flags)
{
    for (uint32_t group = 0; group < world->instances.group_owners.count; group++)
        if (world->instances.group_owners.items[group] != NONE)
            job_set_add(groups, group, flags);
}

static void groups_add_near(level *world)
{
    for (size_t slot = 0; slot < world->instances.slots.count && world->change.boxes.count; slot++) {
        const instance *item = &world->instances.slots.items[slot];
        if (edit_overlaps(&world->change, box_grow(item->bounds, PATCH_SPREAD * item->record.patch_size)))
            for (uint32_t group = item->groups.first; group < range_end(item->groups); group++)
                job_set_add(&world->change.groups, group, 0);
    }
}

bool solve_place_patches(level *world)
{
    if (runner_is_starting(&world->run) && world->change.drops_all)
        groups_add_all(world, &world->change.groups, JOB_PAINT | JOB_GLOW | JOB_LAMPS);
    else if (runner_is_starting(&world->run))
        groups_add_near(world);
    return runner_pass(&world->run, KERNEL_PLACE_PATCHES, KERNEL_COUNT, &world->change.groups.jobs);
}

static bool counts_bounces(const level *world)
{
    return world->frame.bounces < FEW_BOUNCES;
}

static void sweeps_begin(level *world, float tolerance, bool wake_all)
{
    groups_add_all(world, &world->solve.groups, 0);
    world->solve.phase = SOLVE_BOUNCING;
    world->solve.sweeps_left = MIN(world->frame.bounces, MOST_SWEEPS) + 1;
    world->run.launch.from_black = counts_bounces(world);
    world->run.launch.wake_all = counts_bounces(world) || wake_all;
    world->run.launch.tolerance = counts_bounces(world) ? 0 : tolerance;
}

/* Yields whether the light has come to rest. The batches do not depend on timing, so neither does the result.
 */
static bool sweeps_run(level *world)
{
    runner *run = &world->run;
    job_array *groups = &world->solve.groups.jobs;
    uint32_t *left = &world->solve.sweeps_left;
    bool is_heavy = run->launch.wake_all && groups->count > MOST_GROUPS_A_BATCH;
    runner_send(run, groups->items, groups->count);
    for (uint32_t count = MIN(*left, is_heavy ? 1 : SWEEPS_A_BATCH); count > 0;
         count--, run->launch.sweep++) {
        run->launch.counts_changes = count == 1;
        workspace_launch(run->space, KERNEL_GATHER_PATCHES, run->launch);
        if (--*left)
            workspace_launch(run->space, KERNEL_REFLECT_PATCHES, run->launch);
        run->launch.from_black = false;
    }
    runner_collect(run, groups->items, groups->count);

    size_t changes = 0;
    EACH_JOB (job, *groups)
        changes += job->found;
    return !*left || (!counts_bounces(world) && changes <= (run->launch.wake_all ? 0 : MOST_STRAGGLERS));
}

static void readers_list(level *world, uint32_t group)
{
    const instance *item = &world->instances.slots.items[world->instances.group_owners.items[group]];
    const uint32_t *first = item->form->first_readers + (group - item->groups.first);
    for (uint32_t i = first[0]; i < first[1]; i++)
        job_set_add(&world->layer->reviewed, item->blocks.first + item->form->readers[i], 0);
}

/* In one go, since a new version must not come between a change and its listing. */
static void solve_finish(level *world)
{
    job_array *groups = &world->solve.groups.jobs;
    runner_batch(&world->run, KERNEL_SMOOTH_PATCHES, KERNEL_COUNT, groups->items, groups->count,
                 (double)groups->count);
    EACH_JOB (job, *groups)
        if (job->found && !world->keeps_stale)
            readers_list(world, job->id);
    world->run.launch.solve++;
    world->solve.phase = SOLVE_IDLE;
}

/* The static layer finds the groups that the edit reaches, and the others need look at no more than those. */
static void lighting_begin(level *world)
{
    solver *solve = &world->solve;
    const layer *own = world->layer;
    bool has_boxes = world->change.boxes.count > 0, is_static = own->style == LAYER_STATIC;
    job_set_clear(&solve->groups);
    EACH_JOB (job, world->change.groups.jobs)
        job_set_add(&solve->groups, job->id, job->flags);
    if (own->group_flags || own->suspect_count || (has_boxes && (is_static || own->sun_count)))
        groups_add_all(world, &solve->groups, own->group_flags);
    if (is_static)
        solve->reached.count = 0;
    for (size_t i = 0; i < solve->reached.count; i++)
        job_set_add(&solve->groups, solve->reached.items[i], 0);
    solve->phase = SOLVE_LIGHTING;
}

/* Yields whether any patch has new light. */
static bool lighting_end(level *world)
{
    layer *own = world->layer;
    word found = 0;
    EACH_JOB (job, world->solve.groups.jobs) {
        found |= job->found;
        if (own->style == LAYER_STATIC && (job->found & GROUP_REACHED))
            ARRAY_PUSH(world->solve.reached, job->id);
    }
    own->has_new_light |= world->change.boxes.count || world->change.drops_all || own->group_flags ||
                          own->suspect_count || found;
    own->is_unsettled |= (found & GROUP_RELIT) != 0;
    return found & GROUP_RELIT;
}

bool solve_preview(level *world)
{
    solver *solve = &world->solve;
    if (solve->phase == SOLVE_IDLE)
        lighting_begin(world);
    if (solve->phase == SOLVE_BOUNCING) {
        if (sweeps_run(world))
            solve_finish(world);
    } else if (runner_pass(&world->run, KERNEL_LIGHT_PATCHES, KERNEL_COUNT, &solve->groups.jobs)) {
        solve->phase = SOLVE_IDLE;
        if (lighting_end(world))
            sweeps_begin(world, PREVIEW_TOLERANCE, false);
    }
    return solve->phase == SOLVE_IDLE;
}

bool solve_settle(level *world)
{
    if (!world->layer->is_unsettled || counts_bounces(world))
        return true;
    if (world->solve.phase == SOLVE_IDLE) {
        job_set_clear(&world->solve.groups);
        sweeps_begin(world, SETTLED_TOLERANCE, true);
    }
    if (!sweeps_run(world))
        return false;
    solve_finish(world);
    world->layer->is_unsettled = false;
    world->layer->has_new_light = true;
    return true;
}
