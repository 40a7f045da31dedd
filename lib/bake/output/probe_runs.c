#include "bake/output/probe_runs.h"

#include <string.h>

/* The blanks for a style that is gone are listed in runs of this many. */
#define BLANKS_A_RUN 64U
/* A probe whose first coefficient is 1 gives at most this irradiance, when all its light comes from one
 * direction. */
#define MOST_IRRADIANCE 3.77F
/* Changed probes with no more than this many others between them are read from the device together. */
#define LARGEST_READ_GAP 64U

_Static_assert(sizeof(harmonics) == PROBE_FLOATS * sizeof(float),
               "a probe is streamed as the kernels hold it");

static void grid_forget(shown_grid *gone)
{
    probe_fill_free(&gone->fill);
    id_queue_free(&gone->to_show);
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
        probe_fill_begin(&own->fill, grid);
        ARRAY_RESIZE(own->shown, own->fill.lights.count);
    }
    /* What the probes see may have changed where their light has not. */
    if (lattices_send(output) || (probes->scene->reads_probes && probes->scene->change.boxes.count))
        probe_output_reshow(output);
}

static int indices_compare(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Empties the queue. The caller frees what is returned. */
static index_array queue_take_sorted(id_queue *queue)
{
    index_array sorted = {0};
    while (id_queue_count(queue))
        ARRAY_PUSH(sorted, id_queue_pop(queue));
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, indices_compare);
    return sorted;
}

static void changes_read(probe_output *output, uint32_t slot)
{
    probe_fill *fill = &output->grids.items[slot].fill;
    index_array changed = queue_take_sorted(&output->probes->grids.items[slot].changed);
    for (size_t next = 0, end = 0; next < changed.count;) {
        while (++end < changed.count && changed.items[end] - changed.items[end - 1] <= LARGEST_READ_GAP) {
        }
        uint32_t first = changed.items[next], count = changed.items[end - 1] + 1 - first;
        probe_record *records = NEW(probe_record, count);
        workspace_read(output->probes->space, BUFFER_PROBES, probes_id(output->probes, slot, first), count,
                       records);
        for (; next < end; next++) {
            fill->traced.items[changed.items[next]] = records[changed.items[next] - first].mean;
            id_queue_push(&fill->dirty, changed.items[next]);
        }
        free(records);
    }
    ARRAY_FREE(changed);
}

/* `negligible` is the irradiance, in lux, under which a styled probe is sent as black. */
static bake_probe probe_to_show(const probe_fill *fill, uint32_t index, uint32_t style, float negligible)
{
    const probe_light *light = &fill->lights.items[index];
    bake_probe probe = {.valid = fill->depths.items[index] == 0};
    for (int i = 0; i < PROBE_FLOATS; i++)
        probe.sh[i] =
            light->punctual.coefficients[i / 3].axis[i % 3] + light->ambient.coefficients[i / 3].axis[i % 3];
    bool is_dark = fmaxf(fmaxf(probe.sh[0], probe.sh[1]), probe.sh[2]) * MOST_IRRADIANCE <= negligible;
    return style != LAYER_STATIC && is_dark ? (bake_probe){0} : probe;
}

static void runs_list(shown_grid *own, const scene_grid *grid, uint32_t style, float negligible,
                      probe_run_array *runs)
{
    for (uint32_t index = 0; index < own->shown.count && !own->is_shown; index++)
        id_queue_push(&own->to_show, index);
    index_array listed = queue_take_sorted(&own->to_show);
    uint32_t run_end = NONE;
    for (size_t i = 0; i < listed.count; i++) {
        uint32_t index = listed.items[i];
        bake_probe probe = probe_to_show(&own->fill, index, style, negligible);
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
        if (own->is_shown && memcmp(&probe, &own->shown.items[index], sizeof probe) == 0)
            continue;
        own->shown.items[index] = probe;
        if (index != run_end)
            ARRAY_PUSH(*runs, (bake_probe_run){grid, index, 0, &own->shown.items[index], .style = style});
        runs->items[runs->count - 1].count++;
        run_end = index + 1;
    }
    ARRAY_FREE(listed);
}

static void look_up_send(probe_output *output, const shown_grid *own)
{
    harmonics *ambient = NEW(harmonics, own->shown.count);
    for (size_t i = 0; i < own->shown.count; i++)
        ambient[i] = own->fill.lights.items[i].ambient;
    workspace_write(output->probes->space, BUFFER_GRID_LIGHT, own->first_light, own->shown.count, ambient);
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
        if (!grid || (own->is_shown && !id_queue_count(&output->probes->grids.items[slot].changed)))
            continue;
        changes_read(output, slot);
        probe_fill_update(&own->fill, output->probes->visibility, slot, &own->to_show);
        runs_list(own, grid, film_style(output->film), negligible, runs);
        if (resident->reads_probes)
            look_up_send(output, own);
        own->is_shown = true;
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
                                               blanks, .style = style});
    }
}
