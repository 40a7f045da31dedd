#include "bake/level.h"
#include "bake/shadows.h"

void solver_free(solver *solve)
{
    job_set_free(&solve->groups);
    ARRAY_FREE(solve->vistas);
    sweeper_free(&solve->sweeps);
}

static void groups_add_all(const level *world, job_set *groups, word flags)
{
    for (uint32_t group = 0; group < world->instances.group_owners.count; group++)
        if (world->instances.group_owners.items[group] != NONE)
            job_set_add(groups, group, flags);
}

static void groups_add_near(level *world)
{
    for (uint32_t group = 0; group < world->solve.vistas.count && world->change.boxes.count; group++)
        if (edit_overlaps(&world->change, world->solve.vistas.items[group].stands) &&
            world->instances.group_owners.items[group] != NONE)
            job_set_add(&world->change.groups, group, 0);
}

bool solve_place_patches(level *world)
{
    if (runner_is_starting(&world->run) && world->change.drops_all)
        groups_add_all(world, &world->change.groups, JOB_PAINT | JOB_GLOW | JOB_LAMPS);
    else if (runner_is_starting(&world->run))
        groups_add_near(world);
    return runner_pass(&world->run, KERNEL_PLACE_PATCHES, KERNEL_COUNT, &world->change.groups.jobs);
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
    const index_array *reports = &world->solve.sweeps.reports;
    sweeps_end(world);
    for (uint32_t group = 0; group < reports->count && !world->keeps_stale; group++) {
        if (reports->items[group] & GROUP_STIRRED)
            cache_doubt(world, group);
        if (reports->items[group] & GROUP_SHOWS_CHANGE)
            readers_list(world, group);
    }
    world->solve.phase = SOLVE_IDLE;
}

/* Whether any ray of a group's patches, in the selected layer, can pass a changed box. */
static bool vista_meets(const level *world, const vista_record *vista, box changed)
{
    bool meets = box_overlaps(vista->reach, changed) || box_overlaps(vista->far_reach, changed);
    for (word i = 0; i < world->layer->sun_count && !meets; i++)
        meets = shadows_sun_passes(&world->layer->lights.items[i], vista->stands, changed);
    return meets;
}

static void lighting_begin(level *world)
{
    solver *solve = &world->solve;
    const layer *own = world->layer;
    job_set_clear(&solve->groups);
    EACH_JOB (job, world->change.groups.jobs)
        job_set_add(&solve->groups, job->id, job->flags);
    if (own->group_flags || own->suspect_count)
        groups_add_all(world, &solve->groups, own->group_flags);
    for (size_t i = 0; i < world->change.boxes.count; i++)
        for (uint32_t group = 0; group < solve->vistas.count; group++)
            if (vista_meets(world, &solve->vistas.items[group], world->change.boxes.items[i]) &&
                world->instances.group_owners.items[group] != NONE)
                job_set_add(&solve->groups, group, 0);
    solve->phase = SOLVE_LIGHTING;
}

static void vistas_read(level *world, job_array *relit)
{
    vista_record *vistas = NEW(vista_record, relit->count);
    workspace_reserve(world->run.space, BUFFER_VISTAS, relit->count);
    runner_send(&world->run, relit->items, relit->count);
    workspace_launch(world->run.space, KERNEL_SUM_OUTLOOKS, world->run.launch);
    workspace_read(world->run.space, BUFFER_VISTAS, 0, relit->count, vistas);
    ARRAY_RESIZE(world->solve.vistas, world->instances.group_owners.count);
    for (size_t i = 0; i < relit->count; i++)
        world->solve.vistas.items[relit->items[i].id] = vistas[i];
    free(vistas);
}

/* Yields whether any patch has new light. */
static bool lighting_end(level *world)
{
    layer *own = world->layer;
    job_array relit = {0};
    EACH_JOB (job, world->solve.groups.jobs)
        if (job->found)
            ARRAY_PUSH(relit, *job);
    vistas_read(world, &relit);
    bool is_relit = relit.count > 0;
    own->has_new_light |= world->change.boxes.count || world->change.drops_all || own->group_flags ||
                          own->suspect_count || is_relit;
    own->is_unsettled |= is_relit;
    ARRAY_FREE(relit);
    return is_relit;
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
        solve->phase = lighting_end(world) ? SOLVE_BOUNCING : SOLVE_IDLE;
        if (solve->phase == SOLVE_BOUNCING)
            sweeps_begin(world, false);
    }
    return solve->phase == SOLVE_IDLE;
}

bool solve_settle(level *world)
{
    if (!world->layer->is_unsettled || sweeps_count_bounces(world))
        return true;
    if (world->solve.phase == SOLVE_IDLE)
        sweeps_begin(world, true);
    world->solve.phase = SOLVE_BOUNCING;
    if (!sweeps_run(world))
        return false;
    solve_finish(world);
    world->layer->is_unsettled = false;
    world->layer->has_new_light = true;
    return true;
}
