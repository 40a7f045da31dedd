#include "bake/level.h"
#include "bake/seed.h"

#include <string.h>

#define BLANKS_A_RUN 64U
/* For a first coefficient of 1, which is when all the light comes from one direction. */
#define MOST_IRRADIANCE 3.77F
#define BURIED_BACKS 0.5F
#define LIGHT_FLOATS (2 * PROBE_FLOATS)

_Static_assert(sizeof(harmonics) == PROBE_FLOATS * sizeof(float),
               "a probe is streamed as the kernels hold it");

static probe_lattice lattice_of(const level *world, const scene_grid *grid)
{
    probe_lattice lattice = {.centres = grid->placement == GRID_CENTRES};
    for (int axis = 0; axis < 3; axis++) {
        lattice.position[axis] = grid->position.axis[axis] - world->origin.axis[axis];
        lattice.size[axis] = grid->size.axis[axis];
        lattice.counts[axis] = grid->resolved_counts[axis];
    }
    return lattice;
}

static range baked_range(const scene_grid *grid)
{
    return (range){grid->start, grid->count ? grid->count : grid_probe_count(grid) - grid->start};
}

/* What all of a grid's probes have in common. */
static probe_record pattern_of(const level *world, const scene_grid *grid)
{
    probe_record pattern = {
        .near_distance = grid->near_distance,
        .far_distance = grid->far_distance > 0 ? grid->far_distance : FAR_AWAY,
        .sample_count = grid->sample_count,
        .bounces = grid->bounces == BOUNCES_OF_SCENE ? world->settings->bounces : grid->bounces,
        .seed = seed_of(&grid->item),
    };
    return pattern;
}

static content_hash key_of(const level *world, const scene_grid *grid)
{
    if (!grid)
        return (content_hash){0};
    struct {
        probe_lattice lattice;
        probe_record pattern;
        range baked;
    } all = {lattice_of(world, grid), pattern_of(world, grid), baked_range(grid)};
    return content_hash_of(&all, sizeof all);
}

void grid_vacate(level *world, probe_table *table, resident_grid *resident)
{
    for (uint32_t id = resident->probes.first; id < range_end(resident->probes); id++)
        table->states.items[id].grid = NONE;
    store_return(&world->memory, BUFFER_PROBES, &resident->probes);
    ARRAY_FREE(resident->measured);
    ARRAY_FREE(resident->shown);
    *resident = (resident_grid){0};
}

static void grid_settle(level *world, uint32_t slot, const scene_grid *grid)
{
    probe_table *table = &world->layer->probes;
    resident_grid *resident = &table->grids.items[slot];
    probe_lattice lattice = lattice_of(world, grid);
    range baked = baked_range(grid);
    probe_record *records = NEW(probe_record, baked.count), pattern = pattern_of(world, grid);
    for (uint32_t i = 0; i < baked.count; i++) {
        records[i] = pattern;
        records[i].seed += baked.first + i;
        probe_position(&lattice, baked.first + i, records[i].position.axis);
    }
    resident->probes = store_add(&world->memory, BUFFER_PROBES, baked.count, records);
    free(records);

    ARRAY_RESIZE(resident->measured, grid_probe_count(grid));
    ARRAY_RESIZE(resident->shown, grid_probe_count(grid));
    while (table->states.count < range_end(resident->probes))
        ARRAY_PUSH(table->states, (probe_state){.grid = NONE});
    for (uint32_t id = resident->probes.first; id < range_end(resident->probes); id++)
        table->states.items[id] = (probe_state){.grid = slot, .is_new = true};
    workspace_reserve(world->memory.space, BUFFER_PROBE_TARGETS, table->states.count * PROBE_LINKS);
    workspace_reserve(world->memory.space, BUFFER_PROBE_LINK_LENGTHS, table->states.count * PROBE_LINKS);
    table->has_new_probes = true;
}

static void lattices_send(level *world)
{
    probe_table *table = &world->layer->probes;
    ARRAY(grid_record) records = {0};
    for (uint32_t slot = 0, light_count = 0; slot < table->grids.count && level_reads_probes(world); slot++) {
        const scene_grid *grid = scene_at(world->scene, SCENE_GRID, slot);
        if (!grid)
            continue;
        grid_record record = {lattice_of(world, grid), light_count};
        record.lattice.intensity = grid->intensity, record.lattice.falloff = grid->falloff;
        record.lattice.priority = grid->priority;
        ARRAY_PUSH(records, record);
        table->grids.items[slot].first_light = light_count;
        light_count += grid_probe_count(grid);
    }
    content_hash lattices = content_hash_of(records.items, records.count * sizeof(grid_record));
    if (!content_hash_equal(lattices, table->lattices)) {
        workspace_write(world->memory.space, BUFFER_GRIDS, 0, records.count, records.items);
        for (size_t slot = 0; slot < table->grids.count; slot++)
            table->grids.items[slot].is_shown = false;
    }
    table->lattices = lattices;
    world->frame.grid_count = (word)records.count;
    ARRAY_FREE(records);
}

void grids_update(level *world)
{
    probe_table *table = &world->layer->probes;
    ARRAY_RESIZE(table->grids, MAX(table->grids.count, scene_slot_count(world->scene, SCENE_GRID)));
    for (uint32_t slot = 0; slot < table->grids.count; slot++) {
        const scene_grid *grid = scene_at(world->scene, SCENE_GRID, slot);
        content_hash key = key_of(world, grid);
        if (content_hash_equal(key, table->grids.items[slot].key) && !world->change.is_fresh)
            continue;
        grid_vacate(world, table, &table->grids.items[slot]);
        table->grids.items[slot].key = key;
        if (grid)
            grid_settle(world, slot, grid);
    }
    lattices_send(world);
}

static void changes_read(level *world, resident_grid *resident, const scene_grid *grid)
{
    range changed = resident->changed;
    probe_record *records = NEW(probe_record, changed.count);
    workspace_read(world->memory.space, BUFFER_PROBES, changed.first, changed.count, records);
    for (uint32_t i = 0; i < changed.count; i++)
        resident->measured.items[grid->start + changed.first - resident->probes.first + i] = records[i].mean;
    free(records);
    resident->changed = (range){0};
}

/* NONE outside the range that is baked. Ways 0 to 2 go down the axes, and 3 to 5 up them. */
static uint32_t probe_beside(const scene_grid *grid, uint32_t index, int way)
{
    const uint32_t *counts = grid->resolved_counts, strides[3] = {1, counts[0], counts[0] * counts[1]};
    uint32_t stride = strides[way % 3], along = index / stride % counts[way % 3];
    if (along == (way < 3 ? 0 : counts[way % 3] - 1))
        return NONE;
    uint32_t other = way < 3 ? index - stride : index + stride;
    return other - grid->start < baked_range(grid).count ? other : NONE;
}

/* Each buried probe takes the mean of its neighbours that are one step nearer to a valid probe. */
static void buried_fill(const scene_grid *grid, probe_light *lights)
{
    uint32_t *depths = NEW(uint32_t, grid_probe_count(grid)); /* 1 for a valid probe */
    index_array reached = {0};
    for (uint32_t i = grid->start; i < range_end(baked_range(grid)); i++)
        if (lights[i].backs <= BURIED_BACKS)
            depths[i] = 1, ARRAY_PUSH(reached, i);

    for (size_t next = 0; next < reached.count; next++) {
        uint32_t index = reached.items[next];
        float sum[LIGHT_FLOATS] = {0}, other_light[LIGHT_FLOATS], count = 0;
        for (int way = 0; way < 6; way++) {
            uint32_t other = probe_beside(grid, index, way);
            if (other != NONE && !depths[other])
                depths[other] = depths[index] + 1, ARRAY_PUSH(reached, other);
            if (other == NONE || depths[other] >= depths[index])
                continue;
            memcpy(other_light, &lights[other], sizeof other_light);
            count++;
            for (int i = 0; i < LIGHT_FLOATS; i++)
                sum[i] += (other_light[i] - sum[i]) / count;
        }
        if (count > 0)
            memcpy(&lights[index], sum, sizeof sum);
    }
    ARRAY_FREE(reached);
    free(depths);
}

/* Such styles cannot add up to more than a tile may discard. */
static bool probe_is_negligible(const level *world, const bake_probe *probe)
{
    float mean = fmaxf(fmaxf(probe->sh[0], probe->sh[1]), probe->sh[2]);
    return mean * MOST_IRRADIANCE * (float)world->layers.count <= level_allowance(world);
}

static void runs_list(level *world, resident_grid *resident, const scene_grid *grid,
                      const probe_light *lights)
{
    bool is_in_run = false;
    for (uint32_t index = 0; index < resident->shown.count; index++) {
        bake_probe probe = {.valid = index - grid->start < resident->probes.count &&
                                     lights[index].backs <= BURIED_BACKS};
        for (int i = 0; i < PROBE_FLOATS; i++)
            probe.sh[i] = lights[index].punctual.coefficients[i / 3].axis[i % 3] +
                          lights[index].ambient.coefficients[i / 3].axis[i % 3];
        if (world->layer->style != LAYER_STATIC && probe_is_negligible(world, &probe))
            probe = (bake_probe){0};
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
        bool is_same = memcmp(&probe, &resident->shown.items[index], sizeof probe) == 0;
        bool differs = !resident->is_shown || !is_same;
        resident->shown.items[index] = probe;
        if (differs && !is_in_run)
            ARRAY_PUSH(world->probe_runs,
                       (bake_probe_run){grid, index, 0, &resident->shown.items[index], world->layer->style});
        if (differs)
            world->probe_runs.items[world->probe_runs.count - 1].count++;
        is_in_run = differs;
    }
}

static void look_up_send(level *world, const resident_grid *resident, const probe_light *lights)
{
    harmonics *ambient = NEW(harmonics, resident->measured.count);
    for (size_t i = 0; i < resident->measured.count; i++)
        ambient[i] = lights[i].ambient;
    workspace_write(world->memory.space, BUFFER_GRID_LIGHT, resident->first_light, resident->measured.count,
                    ambient);
    free(ambient);
    world->layer->probes.has_new_look_up = true;
}

void grids_show(level *world)
{
    for (uint32_t slot = 0; slot < world->layer->probes.grids.count; slot++) {
        resident_grid *resident = &world->layer->probes.grids.items[slot];
        const scene_grid *grid = scene_at(world->scene, SCENE_GRID, slot);
        if (!grid || (resident->is_shown && !resident->changed.count))
            continue;
        changes_read(world, resident, grid);
        probe_light *lights =
            memory_copy(resident->measured.items, resident->measured.count * sizeof *lights);
        buried_fill(grid, lights);
        runs_list(world, resident, grid, lights);
        if (level_reads_probes(world))
            look_up_send(world, resident, lights);
        resident->is_shown = true;
        free(lights);
    }
}

void grids_withdraw(level *world, uint32_t style)
{
    static const bake_probe blanks[BLANKS_A_RUN];
    for (uint32_t slot = 0; slot < scene_slot_count(world->scene, SCENE_GRID); slot++) {
        const scene_grid *grid = scene_at(world->scene, SCENE_GRID, slot);
        for (uint32_t start = 0; grid && start < grid_probe_count(grid); start += BLANKS_A_RUN)
            ARRAY_PUSH(world->probe_runs,
                       (bake_probe_run){grid, start, MIN(BLANKS_A_RUN, grid_probe_count(grid) - start),
                                        blanks, style});
    }
}
