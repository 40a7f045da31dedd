/* What an edit makes stale in the probes. A probe links to the patches as they do to each other, and loses
 * its passes once the preview from those links has moved by STALE_FRACTION. */
#include "bake/invalidate/invalidator.h"

/* A grid with its own bounce count cannot be judged by the patches' preview. */
static bool has_own_bounces(const device_scene *resident, uint32_t slot)
{
    const scene_grid *grid = scene_at(resident->snapshot, SCENE_GRID, slot);
    return grid->bounces != BOUNCES_OF_SCENE && grid->bounces != resident->settings->bounces;
}

static void probes_list(const invalidator *rules, dirty_layer *layer)
{
    probe_set *probes = &layer->paths->probes;
    bool has_new_probes = probes_take_new(probes);
    bool has_new_light = layer->has_new_light && !rules->keeps_stale;
    for (uint32_t id = 0; id < probes->states.count && (has_new_light || has_new_probes); id++) {
        const probe_state *probe = &probes->states.items[id];
        if (probe->grid == NONE || !(probe->is_new || has_new_light))
            continue;
        bool drops = !rules->is_previewed && (rules->drops_all || layer->sources->is_new ||
                                              has_own_bounces(rules->scene, probe->grid));
        id_queue_mark(&layer->probes_to_review, id, drops ? MARK_DROP : 0);
    }
    layer->has_new_light = false;
}

bool invalidate_probes(const invalidator *rules, dirty_layer *layer)
{
    probe_set *probes = &layer->paths->probes;
    probes_list(rules, layer);
    batch *work = batch_begin(rules->dispatch, probes->space, KERNEL_PREVIEW_PROBES);
    while (id_queue_count(&layer->probes_to_review) && batch_has_room(work)) {
        uint32_t marks, id = id_queue_pop_marked(&layer->probes_to_review, &marks);
        bool is_new = probes->states.items[id].is_new;
        BATCH_ADD(work, is_new ? WHOLE_JOB_COST : 1, probe_review_job, .probe = id, .is_new = is_new,
                  .drops_samples = marks & MARK_DROP);
    }
    probes_run_batch(work, KERNEL_REVIEW_PROBES);
    EACH_JOB (probe_review_job, job, work)
        if (job->result.is_stale)
            probes_drop(probes, job->probe);
    return !id_queue_count(&layer->probes_to_review);
}
