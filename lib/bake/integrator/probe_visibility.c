#include "bake/integrator/probe_visibility.h"

#include <string.h>

static void grid_forget(grid_visibility *gone)
{
    ARRAY_FREE(gone->probes);
    id_queue_free(&gone->waiting);
    ARRAY_FREE(gone->changed);
    ARRAY_FREE(gone->regraded);
}

void visibility_free(visibility_table *table)
{
    for (size_t slot = 0; slot < table->grids.count; slot++)
        grid_forget(&table->grids.items[slot]);
    ARRAY_FREE(table->grids);
}

/* It covers the grid's id, since a stream forgets a slot when that changes. */
static content_hash key_of(const device_scene *resident, const scene_grid *grid)
{
    if (!grid)
        return (content_hash){0};
    struct {
        probe_lattice lattice;
        range baked;
        float near_distance;
    } all = {grid_lattice(resident, grid), grid_baked_range(grid), grid->near_distance};
    return content_hash_join(content_hash_of(&all, sizeof all), content_hash_of_text(grid->item.id));
}

static void grid_follow(visibility_table *table, uint32_t slot, const scene_change *change)
{
    const scene_grid *grid = scene_at(table->scene->snapshot, SCENE_GRID, slot);
    grid_visibility *own = &table->grids.items[slot];
    content_hash key = key_of(table->scene, grid);
    own->is_new = false;
    own->changed.count = own->regraded.count = 0;
    if (change->is_fresh || !content_hash_equal(key, own->key)) {
        grid_forget(own);
        *own = (grid_visibility){.key = key, .is_new = grid != NULL};
        table->is_sent = false;
        ARRAY_RESIZE(own->probes, grid ? grid_probe_count(grid) : 0);
        for (uint32_t i = 0; grid && i < grid_baked_range(grid).count; i++)
            id_queue_push(&own->waiting, grid->start + i);
    }
    index_array near = {0};
    for (size_t i = 0; grid && i < change->boxes.count; i++)
        grid_list_near(table->scene, grid, change->boxes.items[i], &near);
    for (size_t i = 0; i < near.count; i++)
        id_queue_push(&own->waiting, near.items[i]);
    ARRAY_FREE(near);
}

void visibility_follow(visibility_table *table, const scene_change *change)
{
    ARRAY_RESIZE(table->grids, MAX(table->grids.count, scene_slot_count(table->scene->snapshot, SCENE_GRID)));
    for (uint32_t slot = 0; slot < table->grids.count; slot++)
        grid_follow(table, slot, change);
}

static void jobs_add(visibility_table *table, uint32_t slot, batch *work)
{
    id_queue *waiting = &table->grids.items[slot].waiting;
    if (!id_queue_count(waiting))
        return;
    const scene_grid *grid = scene_at(table->scene->snapshot, SCENE_GRID, slot);
    probe_lattice lattice = grid_lattice(table->scene, grid);
    visibility_job job = {.grid = slot, .near_distance = grid->near_distance};
    for (int axis = 0; axis < 3; axis++) {
        vec3 step = {0};
        step.axis[axis] = probe_spacing(&lattice, axis);
        probe_turn(&lattice, step.axis, 1, job.steps[axis].axis);
    }
    while (id_queue_count(waiting) && batch_has_room(work)) {
        job.index = id_queue_pop(waiting);
        job.position = grid_ray_origin(&lattice, job.index);
        batch_add(work, 1, &job, sizeof job);
    }
}

static void result_take(visibility_table *table, const visibility_job *job)
{
    grid_visibility *own = &table->grids.items[job->grid];
    probe_visibility *kept = &own->probes.items[job->index];
    if (memcmp(kept, &job->result.seen, sizeof *kept) == 0)
        return;
    int axis = visibility_interpolated_axis(table, job->grid, job->index);
    *kept = job->result.seen;
    if (axis != visibility_interpolated_axis(table, job->grid, job->index))
        ARRAY_PUSH(own->regraded, job->index);
    ARRAY_PUSH(own->changed, job->index);
    table->is_sent &= table->scene->reads_probes;
}

static void runs_list(const visibility_table *table, uint32_t slot, probe_run_array *runs)
{
    const grid_visibility *own = &table->grids.items[slot];
    const scene_grid *grid = scene_at(table->scene->snapshot, SCENE_GRID, slot);
    const probe_visibility *all = own->probes.items;
    if (own->is_new)
        ARRAY_PUSH(*runs, (bake_probe_run){grid, 0, (uint32_t)own->probes.count, .visibility = all});
    for (size_t i = 0; i < own->changed.count && !own->is_new; i++)
        ARRAY_PUSH(*runs, (bake_probe_run){grid, own->changed.items[i], 1,
                                           .visibility = all + own->changed.items[i]});
}

/* The grids follow each other in the order of their slots, as they do in `grid_light`. Once the device
 * has them, it is sent only the span of each that has changed. */
static void table_send(visibility_table *table)
{
    for (size_t slot = 0, first = 0; slot < table->grids.count; slot++) {
        const grid_visibility *own = &table->grids.items[slot];
        uint32_t low = table->is_sent ? UINT32_MAX : 0,
                 end = table->is_sent ? 0 : (uint32_t)own->probes.count;
        for (size_t i = 0; i < own->changed.count; i++)
            low = MIN(low, own->changed.items[i]), end = MAX(end, own->changed.items[i] + 1);
        if (low < end)
            workspace_write(table->scene->memory->space, BUFFER_GRID_VISIBILITY, first + low, end - low,
                            own->probes.items + low);
        first += own->probes.count;
    }
    table->is_sent = true;
}

bool visibility_find(visibility_table *table, workspace *space, probe_run_array *runs)
{
    batch *work = batch_begin(table->dispatch, space, KERNEL_TRACE_OCCLUDERS);
    bool is_done = true;
    for (uint32_t slot = 0; slot < table->grids.count; slot++) {
        jobs_add(table, slot, work);
        is_done &= !id_queue_count(&table->grids.items[slot].waiting);
    }
    workspace_reserve(space, BUFFER_OCCLUDER_HITS, work->count * (size_t)MAP_VERTICES);
    batch_run_then(work, KERNEL_CHOOSE_OCCLUDERS);
    EACH_JOB (visibility_job, job, work)
        result_take(table, job);
    if (!is_done)
        return false;
    for (uint32_t slot = 0; slot < table->grids.count && !device_scene_is_shard(table->scene); slot++)
        runs_list(table, slot, runs);
    if (table->scene->reads_probes)
        table_send(table);
    return true;
}

int visibility_interpolated_axis(const visibility_table *table, uint32_t slot, uint32_t index)
{
    const scene_grid *grid = scene_at(table->scene->snapshot, SCENE_GRID, slot);
    if (!grid->adaptive || probe_is_near_surface(&table->grids.items[slot].probes.items[index]))
        return -1;
    int coordinates[3];
    grid_coordinates(grid, index, coordinates);
    for (int axis = 0; axis < 3; axis++)
        if (coordinates[axis] % 2 && grid_neighbour(grid, index, axis, -1) != NONE &&
            grid_neighbour(grid, index, axis, 1) != NONE)
            return axis;
    return -1;
}
