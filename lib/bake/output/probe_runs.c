#include "bake/output/probe_runs.h"

#include <string.h>

/* The blanks for a style that is gone are listed in runs of this many. */
#define BLANKS_A_RUN 64U
/* A probe whose first coefficient is 1 gives at most this irradiance, when all its light comes from one
 * direction. */
#define MOST_IRRADIANCE 3.77F
#define LIGHT_FLOATS (2 * PROBE_FLOATS)

_Static_assert(sizeof(harmonics) == PROBE_FLOATS * sizeof(float),
               "a probe is streamed as the kernels hold it");

static void grid_forget(shown_grid *gone)
{
    ARRAY_FREE(gone->measured);
    ARRAY_FREE(gone->shown);
    *gone = (shown_grid){0};
}

void probe_output_free(probe_output *output)
{
    for (size_t slot = 0; slot < output->grids.count; slot++)
        grid_forget(&output->grids.items[slot]);
    ARRAY_FREE(output->grids);
}

/* Sends the grids that texels look their light up in, and returns whether they have changed. */
static bool lattices_send(probe_output *output)
{
    const device_scene *resident = output->probes->scene;
    ARRAY(grid_record) records = {0};
    for (uint32_t slot = 0, light_count = 0; slot < output->grids.count && resident->reads_probes; slot++) {
        const scene_grid *grid = scene_at(resident->snapshot, SCENE_GRID, slot);
        if (!grid)
            continue;
        grid_record record = {grid_lattice(resident, grid), light_count};
        record.lattice.intensity = grid->intensity, record.lattice.falloff = grid->falloff;
        record.lattice.priority = grid->priority;
        ARRAY_PUSH(records, record);
        output->grids.items[slot].first_light = light_count;
        light_count += grid_probe_count(grid);
    }
    content_hash lattices = content_hash_of(records.items, records.count * sizeof(grid_record));
    bool has_changed = !content_hash_equal(lattices, output->lattices);
    if (has_changed)
        workspace_write(output->probes->space, BUFFER_GRIDS, 0, records.count, records.items);
    output->lattices = lattices;
    output->look_up_grids = (word)records.count;
    ARRAY_FREE(records);
    return has_changed;
}

void probe_output_reshow(probe_output *output)
{
    for (size_t slot = 0; slot < output->grids.count; slot++)
        output->grids.items[slot].is_shown = false;
}

void probe_output_follow(probe_output *output)
{
    const probe_set *probes = output->probes;
    ARRAY_RESIZE(output->grids, probes->grids.count);
    for (uint32_t slot = 0; slot < output->grids.count; slot++) {
        shown_grid *own = &output->grids.items[slot];
        const scene_grid *grid = scene_at(probes->scene->snapshot, SCENE_GRID, slot);
        if (own->generation == probes->grids.items[slot].generation)
            continue;
        grid_forget(own);
        own->generation = probes->grids.items[slot].generation;
        ARRAY_RESIZE(own->measured, grid ? grid_probe_count(grid) : 0);
        ARRAY_RESIZE(own->shown, own->measured.count);
    }
    if (lattices_send(output))
        probe_output_reshow(output);
}

static void changes_read(probe_output *output, uint32_t slot, const scene_grid *grid)
{
    range changed = probes_take_changes(output->probes, slot),
          baked = output->probes->grids.items[slot].probes;
    probe_record *records = NEW(probe_record, changed.count);
    workspace_read(output->probes->space, BUFFER_PROBES, changed.first, changed.count, records);
    for (uint32_t i = 0; i < changed.count; i++)
        output->grids.items[slot].measured.items[grid->start + changed.first - baked.first + i] =
            records[i].mean;
    free(records);
}

/* Returns a neighbouring probe, or NONE outside the range that is baked. Ways 0 to 2 go down the axes, and 3
 * to 5 up them. */
static uint32_t probe_beside(const scene_grid *grid, uint32_t index, int way)
{
    const uint32_t *counts = grid->resolved_counts, strides[3] = {1, counts[0], counts[0] * counts[1]};
    uint32_t stride = strides[way % 3], along = index / stride % counts[way % 3];
    if (along == (way < 3 ? 0 : counts[way % 3] - 1))
        return NONE;
    uint32_t other = way < 3 ? index - stride : index + stride;
    return other - grid->start < grid_baked_range(grid).count ? other : NONE;
}

/* Each buried probe takes the mean of its neighbours that are one step nearer to a valid probe. */
static void buried_fill(const scene_grid *grid, probe_light *lights)
{
    uint32_t *depths = NEW(uint32_t, grid_probe_count(grid)); /* 1 for a valid probe */
    index_array reached = {0};
    for (uint32_t i = grid->start; i < range_end(grid_baked_range(grid)); i++)
        if (lights[i].back_faces <= BURIED_BACK_FACES)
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

/* `negligible` is the irradiance, in lux, under which a styled probe is sent as black. */
static void runs_list(shown_grid *own, const scene_grid *grid, const probe_light *lights, uint32_t style,
                      float negligible, probe_run_array *runs)
{
    bool is_in_run = false;
    for (uint32_t index = 0; index < own->shown.count; index++) {
        bake_probe probe = {.valid = index - grid->start < grid_baked_range(grid).count &&
                                     lights[index].back_faces <= BURIED_BACK_FACES};
        for (int i = 0; i < PROBE_FLOATS; i++)
            probe.sh[i] = lights[index].punctual.coefficients[i / 3].axis[i % 3] +
                          lights[index].ambient.coefficients[i / 3].axis[i % 3];
        if (style != LAYER_STATIC &&
            fmaxf(fmaxf(probe.sh[0], probe.sh[1]), probe.sh[2]) * MOST_IRRADIANCE <= negligible)
            probe = (bake_probe){0};
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
        bool differs = !own->is_shown || memcmp(&probe, &own->shown.items[index], sizeof probe) != 0;
        own->shown.items[index] = probe;
        if (differs && !is_in_run)
            ARRAY_PUSH(*runs, (bake_probe_run){grid, index, 0, &own->shown.items[index], style});
        if (differs)
            runs->items[runs->count - 1].count++;
        is_in_run = differs;
    }
}

static void look_up_send(probe_output *output, const shown_grid *own, const probe_light *lights)
{
    harmonics *ambient = NEW(harmonics, own->measured.count);
    for (size_t i = 0; i < own->measured.count; i++)
        ambient[i] = lights[i].ambient;
    workspace_write(output->probes->space, BUFFER_GRID_LIGHT, own->first_light, own->measured.count, ambient);
    free(ambient);
    for (uint32_t block = 0; block < device_scene_block_count(output->probes->scene); block++)
        if (film_has_slot(output->film, block))
            film_note_redrawn(output->film, block);
}

void probe_output_show(probe_output *output, float negligible, probe_run_array *runs)
{
    const device_scene *resident = output->probes->scene;
    for (uint32_t slot = 0; slot < output->grids.count; slot++) {
        shown_grid *own = &output->grids.items[slot];
        const scene_grid *grid = scene_at(resident->snapshot, SCENE_GRID, slot);
        if (!grid || (own->is_shown && !output->probes->grids.items[slot].changed.count))
            continue;
        changes_read(output, slot, grid);
        probe_light *lights = memory_copy(own->measured.items, own->measured.count * sizeof *lights);
        buried_fill(grid, lights);
        runs_list(own, grid, lights, film_style(output->film), negligible, runs);
        if (resident->reads_probes)
            look_up_send(output, own, lights);
        own->is_shown = true;
        free(lights);
    }
}

bool probe_output_look_up(probe_output *output, tile_table *tiles)
{
    if (!output->probes->scene->reads_probes)
        return true;
    id_queue *redrawn = film_events(output->film, FILM_REDRAWN);
    batch *work = batch_begin(output->probes->dispatch, output->probes->space, KERNEL_LOOK_UP_PROBES);
    while (id_queue_count(redrawn) && batch_has_room(work)) {
        uint32_t block = id_queue_pop(redrawn);
        if (film_has_slot(output->film, block))
            BATCH_ADD(work, 1, look_up_job, .block = block, .grid_count = output->look_up_grids);
        tiles_touch(tiles, block);
    }
    batch_run(work);
    return !id_queue_count(redrawn);
}

void probe_output_withdraw(const scene *snapshot, uint32_t style, probe_run_array *runs)
{
    static const bake_probe blanks[BLANKS_A_RUN];
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_GRID); slot++) {
        const scene_grid *grid = scene_at(snapshot, SCENE_GRID, slot);
        for (uint32_t start = 0; grid && start < grid_probe_count(grid); start += BLANKS_A_RUN)
            ARRAY_PUSH(*runs, (bake_probe_run){grid, start, MIN(BLANKS_A_RUN, grid_probe_count(grid) - start),
                                               blanks, style});
    }
}
