#include "bake/level.h"

static void parts_reserve(level *world, kernel_name kernel, size_t count)
{
    workspace_reserve(world->memory.space, BUFFER_PROBE_PARTS,
                      MIN(count * kernel_width(kernel), RUNNER_MOST_ITEMS));
}

static void probe_note_change(probe_table *table, uint32_t id)
{
    range *changed = &table->grids.items[table->states.items[id].grid].changed;
    uint32_t first = changed->count ? MIN(changed->first, id) : id;
    *changed = (range){first, (changed->count ? MAX(range_end(*changed), id + 1) : id + 1) - first};
}

/* Each shard has one run of each grid. */
static bool probe_is_own(const level *world, uint32_t probe)
{
    const probe_table *table = &world->layer->probes;
    range baked = table->grids.items[table->states.items[probe].grid].probes;
    return (uint64_t)(probe - baked.first) * world->settings->shard_count / baked.count ==
           world->settings->shard;
}

static bool probe_wants_pass(const level *world, uint32_t id)
{
    const probe_state *probe = &world->layer->probes.states.items[id];
    return probe->grid != NONE && probe_is_own(world, id) &&
           quota_wants_pass(&world->refine.wanted, probe->passes, probe->noise);
}

/* The patches bounce as often as the scene does, so they cannot vouch for a grid that does not. */
static bool has_own_bounces(const level *world, uint32_t slot)
{
    const scene_grid *grid = scene_at(world->scene, SCENE_GRID, slot);
    return grid->bounces != BOUNCES_OF_SCENE && grid->bounces != world->settings->bounces;
}

static void previews_list(level *world)
{
    probe_table *table = &world->layer->probes;
    bool has_new_light = world->layer->has_new_light && !world->keeps_stale;
    table->batch.count = 0;
    for (uint32_t id = 0; id < table->states.count && (has_new_light || table->has_new_probes); id++) {
        const probe_state *probe = &table->states.items[id];
        if (probe->grid == NONE || !(probe->is_new || has_new_light))
            continue;
        bool drops = !world->change.is_previewed && (world->change.drops_all || world->layer->drops_all ||
                                                     has_own_bounces(world, probe->grid));
        ARRAY_PUSH(table->batch, (job_record){.id = id,
                                              .flags = probe->is_new ? JOB_WHOLE
                                                       : drops       ? JOB_DROP
                                                                     : 0});
    }
    world->layer->has_new_light = table->has_new_probes = false;
    parts_reserve(world, KERNEL_PREVIEW_PROBES, table->batch.count);
}

bool probes_preview(level *world)
{
    probe_table *table = &world->layer->probes;
    if (runner_is_starting(&world->run))
        previews_list(world);
    if (!runner_pass(&world->run, KERNEL_PREVIEW_PROBES, KERNEL_REVIEW_PROBES, &table->batch))
        return false;
    EACH_JOB (job, table->batch) {
        if (!job->found)
            continue;
        table->states.items[job->id] = (probe_state){.grid = table->states.items[job->id].grid};
        probe_note_change(table, job->id);
        id_queue_push(&table->waiting, job->id);
    }
    return true;
}

bool probes_blend(level *world, uint32_t pass)
{
    probe_table *table = &world->layer->probes;
    if (runner_is_starting(&world->run)) {
        table->batch.count = 0;
        for (uint32_t id = 0; id < table->states.count; id++) {
            probe_state *probe = &table->states.items[id];
            if (probe->grid == NONE)
                continue;
            const scene_grid *grid = scene_at(world->scene, SCENE_GRID, probe->grid);
            ARRAY_PUSH(table->batch, (job_record){.id = id,
                                                  .flags = probe->is_new ? JOB_DROP : 0,
                                                  .first = pass,
                                                  .count = MAX(grid->sample_count, LANES)});
            probe->is_new = false;
            probe_note_change(table, id);
        }
        parts_reserve(world, KERNEL_SAMPLE_PROBES, table->batch.count);
    }
    return runner_pass(&world->run, KERNEL_SAMPLE_PROBES, KERNEL_SUM_PROBES, &table->batch);
}

void probes_refine(level *world)
{
    probe_table *table = &world->layer->probes;
    batch_plan plan = runner_plan(&world->run, KERNEL_SAMPLE_PROBES, id_queue_count(&table->waiting));
    table->batch.count = 0;
    while (id_queue_count(&table->waiting) && batch_plan_has_room(&plan, table->batch.count)) {
        uint32_t id = id_queue_pop(&table->waiting);
        if (!probe_wants_pass(world, id))
            continue;
        const scene_grid *grid = scene_at(world->scene, SCENE_GRID, table->states.items[id].grid);
        ARRAY_PUSH(table->batch, (job_record){.id = id, .first = table->states.items[id].passes});
        plan.samples += MAX(grid->sample_count, LANES);
    }
    parts_reserve(world, KERNEL_SAMPLE_PROBES, table->batch.count);
    runner_batch(&world->run, KERNEL_SAMPLE_PROBES, KERNEL_SUM_PROBES, table->batch.items, table->batch.count,
                 plan.samples);
    EACH_JOB (job, table->batch)
        probes_note_passes(world, job->id, job->first + 1, job->value);
}

void probes_note_passes(level *world, uint32_t id, uint32_t passes, float noise)
{
    probe_table *table = &world->layer->probes;
    table->states.items[id].passes = passes;
    table->states.items[id].noise = noise;
    probe_note_change(table, id);
    if (probe_wants_pass(world, id))
        id_queue_push(&table->waiting, id);
}

void probes_recheck(level *world)
{
    for (uint32_t id = 0; id < world->layer->probes.states.count; id++)
        if (probe_wants_pass(world, id))
            id_queue_push(&world->layer->probes.waiting, id);
}

void probes_want_look_up(level *world, uint32_t block)
{
    if (level_reads_probes(world))
        id_queue_push(&world->layer->probes.unlooked, block);
}

bool probes_show(level *world)
{
    probe_table *table = &world->layer->probes;
    grids_show(world);
    for (uint32_t block = 0; block < world->instances.blocks.count && table->has_new_look_up; block++)
        probes_want_look_up(world, block);
    table->has_new_look_up = false;
    return true;
}

bool probes_look_up(level *world)
{
    probe_table *table = &world->layer->probes;
    size_t most = runner_quota(&world->run, KERNEL_LOOK_UP_PROBES);
    table->batch.count = 0;
    while (table->batch.count < most && id_queue_count(&table->unlooked)) {
        uint32_t block = id_queue_pop(&table->unlooked);
        if (!sheets_hold(&world->layer->sheets, block) || !level_reads_probes(world))
            continue;
        ARRAY_PUSH(table->batch, (job_record){.id = block});
        tiles_touch(world, block);
    }
    runner_batch(&world->run, KERNEL_LOOK_UP_PROBES, KERNEL_COUNT, table->batch.items, table->batch.count,
                 (double)table->batch.count);
    return !id_queue_count(&table->unlooked);
}

void probes_free(level *world, probe_table *probes)
{
    for (size_t slot = 0; slot < probes->grids.count; slot++)
        grid_vacate(world, probes, &probes->grids.items[slot]);
    ARRAY_FREE(probes->grids);
    ARRAY_FREE(probes->states);
    ARRAY_FREE(probes->batch);
    id_queue_free(&probes->waiting);
    id_queue_free(&probes->unlooked);
}
