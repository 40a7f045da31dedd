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

static void groups_add_all(level *world, word flags)
{
    for (uint32_t group = 0; group < world->instances.group_owners.count; group++)
        if (world->instances.group_owners.items[group] != NONE)
            job_set_add(&world->change.groups, group, flags);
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
    if (runner_is_starting(&world->run) && (world->change.group_flags & JOB_PAINT))
        groups_add_all(world, JOB_PAINT);
    else if (runner_is_starting(&world->run))
        groups_add_near(world);
    return runner_pass(&world->run, KERNEL_PLACE_PATCHES, KERNEL_COUNT, &world->change.groups.jobs);
}

static void sweeps_begin(level *world, float tolerance, bool wake_all)
{
    bool counts_bounces = world->frame.bounces < FEW_BOUNCES;
    world->solve.sweeps_left = MIN(world->frame.bounces, MOST_SWEEPS) + 1;
    world->run.launch.from_black = counts_bounces;
    world->run.launch.wake_all = counts_bounces || wake_all;
    world->run.launch.tolerance = counts_bounces ? 0 : tolerance;
}

bool solve_light_patches(level *world)
{
    if (runner_is_starting(&world->run)) {
        world->solve.sweeps_left = 0;
        if (!level_light_changed(world))
            return true;
        world->change.has_new_light = true;
        groups_add_all(world, world->change.group_flags);
        sweeps_begin(world, PREVIEW_TOLERANCE, false);
        world->solve.is_unsettled = world->run.launch.tolerance > 0;
    }
    return runner_pass(&world->run, KERNEL_LIGHT_PATCHES, KERNEL_COUNT, &world->change.groups.jobs);
}

bool solve_begin_settling(level *world)
{
    if (world->solve.is_unsettled) {
        world->change.has_new_light = true;
        groups_add_all(world, 0);
        sweeps_begin(world, SETTLED_TOLERANCE, true);
    }
    return true;
}

static size_t changes_count(const job_array *groups)
{
    size_t count = 0;
    EACH_JOB (job, *groups)
        count += job->found;
    return count;
}

/* The batches do not depend on timing, so neither does the result. */
bool solve_bounce(level *world)
{
    runner *run = &world->run;
    job_array *groups = &world->change.groups.jobs;
    uint32_t *left = &world->solve.sweeps_left;
    if (!*left || !groups->count)
        return true;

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
    bool counts_bounces = run->launch.tolerance == 0;
    if (!counts_bounces && changes_count(groups) <= (run->launch.wake_all ? 0 : MOST_STRAGGLERS))
        *left = 0;
    return !*left;
}

static void readers_list(level *world, uint32_t group)
{
    const instance *item = &world->instances.slots.items[world->instances.group_owners.items[group]];
    const uint32_t *first = item->form->first_readers + (group - item->groups.first);
    for (uint32_t i = first[0]; i < first[1]; i++)
        job_set_add(&world->change.reviewed, item->blocks.first + item->form->readers[i], 0);
}

bool solve_smooth(level *world)
{
    job_set *groups = &world->change.groups;
    if (!runner_pass(&world->run, KERNEL_SMOOTH_PATCHES, KERNEL_COUNT, &groups->jobs))
        return false;
    EACH_JOB (job, groups->jobs)
        if (job->found && !world->keeps_stale)
            readers_list(world, job->id);
    if (groups->jobs.count && world->run.launch.tolerance == SETTLED_TOLERANCE)
        world->solve.is_unsettled = false;
    world->run.launch.solve += groups->jobs.count > 0;
    job_set_clear(groups);
    return true;
}
