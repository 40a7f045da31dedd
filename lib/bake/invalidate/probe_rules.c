/* What an edit makes stale in the probes. A probe links to the patches as they do to each other, and loses
 * its passes once the preview from those links has moved by STALE_FRACTION.
 *
 * The preview of a move reviews the probes near it or in its shadows, an even scatter of the others, and then
 * the neighbours of each probe that has changed visibly. Settling reviews them all. */
#include "bake/invalidate/invalidator.h"

#include "bake/invalidate/shadow_volumes.h"

/* The scatter has about this many probes at most, in all grids together. Up to this many, it is all of them.
 */
#define SCATTERED_PROBES 1024

/* A grid with its own bounce count cannot be judged by the patches' preview. */
static bool must_drop(const invalidator *rules, const dirty_layer *layer, const scene_grid *grid)
{
    return !rules->is_previewed &&
           (rules->drops_all || layer->sources->is_new || grid_has_own_bounces(rules->scene, grid));
}

/* Lists some of a grid's probes, unless this version has listed them already. Empties `indices`. */
static void indices_list(const invalidator *rules, dirty_layer *layer, uint32_t slot, index_array *indices)
{
    probe_set *probes = &layer->paths->probes;
    uint32_t marks =
        must_drop(rules, layer, scene_at(rules->scene->snapshot, SCENE_GRID, slot)) ? MARK_DROP : 0;
    for (size_t i = 0; i < indices->count; i++) {
        uint32_t id = probes_id(probes, slot, indices->items[i]);
        if (probes->states.items[id].listed_edit != rules->scene->constants.edit)
            id_queue_mark(&layer->probes_to_review, id, marks);
        probes->states.items[id].listed_edit = rules->scene->constants.edit;
    }
    indices->count = 0;
}

/* An adaptive grid is sure to trace only its even probes. */
static grid_span scatter_of(const scene_grid *grid, double most)
{
    for (grid_span span = grid_span_whole(grid);; span.stride += grid->adaptive && span.stride > 1 ? 2 : 1) {
        double count = 1;
        for (int axis = 0; axis < 3; axis++) {
            span.low[axis] = span.high[axis] % span.stride / 4 * 2;
            count *= floor((double)span.high[axis] / span.stride) + 1;
        }
        if (count <= MAX(most, 1))
            return span;
    }
}

static bool any_shadow_falls_on(const void *shadows, box bounds)
{
    return shadow_volumes_reach(shadows, bounds);
}

/* The rim of a shadow passes over probes that are not each other's neighbours, so it is listed whole. */
static void reached_list(const device_scene *resident, const source_set *sources, const scene_grid *grid,
                         index_array *indices)
{
    for (size_t i = 0; i < resident->change.boxes.count; i++)
        grid_list_near(resident, grid, resident->change.boxes.items[i], indices);
    shadow_array shadows = {0};
    for (word i = 0; i < sources->constants.light_count; i++)
        if (sources->lights.items[i].flags & LIGHT_IS_DIRECT)
            shadow_volumes_add(&shadows, &sources->lights.items[i], &resident->change);
    grid_list_where(resident, grid, any_shadow_falls_on, &shadows, indices);
    ARRAY_FREE(shadows);
}

static void preview_list(const invalidator *rules, dirty_layer *layer)
{
    const scene *snapshot = rules->scene->snapshot;
    const scene_change *change = &rules->scene->change;
    bool is_move = change->boxes.count && !layer->sources->environment_changed &&
                   !layer->sources->lamps_changed && !layer->sources->constants.edited_light_count;
    double share = SCATTERED_PROBES / (double)MAX(scene_total(snapshot, SCENE_GRID), 1);
    index_array indices = {0};
    layer->has_unreviewed_probes = false;
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_GRID); slot++) {
        const scene_grid *grid = scene_at(snapshot, SCENE_GRID, slot);
        if (!grid)
            continue;
        bool lists_all = !is_move || must_drop(rules, layer, grid);
        grid_span span = scatter_of(grid, grid_probe_count(grid) * (lists_all ? 1 : share));
        grid_list(grid, span, &indices);
        if (span.stride > 1)
            reached_list(rules->scene, layer->sources, grid, &indices);
        indices_list(rules, layer, slot, &indices);
        layer->has_unreviewed_probes |= span.stride > 1;
    }
    ARRAY_FREE(indices);
}

/* In the open, an adaptive grid's probes are two steps apart. */
static void neighbours_list(const invalidator *rules, dirty_layer *layer, uint32_t id, index_array *indices)
{
    const probe_set *probes = &layer->paths->probes;
    uint32_t slot = probes->states.items[id].grid;
    const scene_grid *grid = scene_at(rules->scene->snapshot, SCENE_GRID, slot);
    int at[3];
    grid_coordinates(grid, probes_index(probes, id), at);
    for (int step = 1; step <= (grid->adaptive ? 2 : 1); step++) {
        grid_span around = {
            {at[0] - step, at[1] - step, at[2] - step}, {at[0] + step, at[1] + step, at[2] + step}, step};
        grid_list(grid, around, indices);
    }
    indices_list(rules, layer, slot, indices);
}

static void probes_list(const invalidator *rules, dirty_layer *layer)
{
    probe_set *probes = &layer->paths->probes;
    bool has_new_light = layer->has_new_light && !rules->keeps_stale;
    layer->has_new_light = false;
    if (rules->is_previewed && (has_new_light || layer->has_unreviewed_probes))
        layer->probes_to_settle = (uint32_t)probes->states.count, layer->has_unreviewed_probes = false;
    if (rules->is_previewed)
        return;
    layer->has_unreviewed_probes |= layer->probes_to_settle > 0;
    layer->probes_to_settle = 0;
    if (has_new_light)
        preview_list(rules, layer);
    while (id_queue_count(&probes->unpreviewed))
        id_queue_push(&layer->probes_to_review, id_queue_pop(&probes->unpreviewed));
}

static void review_add(const invalidator *rules, probe_set *probes, batch *work, uint32_t id, uint32_t marks)
{
    if (!probes_is_traced(probes, id))
        return;
    bool is_new = probes->states.items[id].is_new;
    box missed = probes_catch_up(probes, id, !rules->is_previewed);
    BATCH_ADD(work, is_new ? WHOLE_JOB_COST : 1, probe_review_job, .probe = id, .is_new = is_new,
              .drops_samples = marks & MARK_DROP, .has_missed = !box_is_empty(missed), .missed = missed);
}

bool invalidate_probes(const invalidator *rules, dirty_layer *layer)
{
    probe_set *probes = &layer->paths->probes;
    probes_list(rules, layer);
    batch *work = batch_begin(rules->dispatch, probes->space, KERNEL_PREVIEW_PROBES);
    while (id_queue_count(&layer->probes_to_review) && batch_has_room(work)) {
        uint32_t marks, id = id_queue_pop_marked(&layer->probes_to_review, &marks);
        review_add(rules, probes, work, id, marks);
    }
    while (layer->probes_to_settle && batch_has_room(work))
        review_add(rules, probes, work, --layer->probes_to_settle, 0);
    probes_run_batch(work, KERNEL_REVIEW_PROBES);
    index_array neighbours = {0};
    EACH_JOB (probe_review_job, job, work) {
        if (job->result.is_stale)
            probes_drop(probes, job->probe, job->result.is_buried);
        if (job->result.has_changed_visibly && !job->is_new && layer->has_unreviewed_probes)
            neighbours_list(rules, layer, job->probe, &neighbours);
    }
    ARRAY_FREE(neighbours);
    bool is_done = !id_queue_count(&layer->probes_to_review) && !layer->probes_to_settle;
    if (is_done && !layer->has_unreviewed_probes)
        probes_forget_moves(probes);
    return is_done;
}
