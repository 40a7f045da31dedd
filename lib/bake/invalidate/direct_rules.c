/* What an edit makes stale in the direct term. A block loses it if one of its shadow rays passes the edit or
 * belongs to an edited light, and nothing that stayed in place blocks that ray. */
#include "bake/invalidate/invalidator.h"

#include "bake/integrator/replay.h"
#include "bake/invalidate/shadow_volumes.h"

/* A block within TEXEL_REACH of the edit loses both terms if its texels are sampled elsewhere now, or if no
 * replay can tell how its light has changed. Its preview is too coarse to. */
static void touched_block_list(const invalidator *rules, dirty_layer *layer, uint32_t block, uint32_t marks)
{
    if (rules->keeps_stale && !(marks & BLOCK_MOVED))
        return;
    if ((marks & BLOCK_DISPLACED) || !film_has_slot(layer->film, block) ||
        !replay_is_possible(film_block_at(layer->film, block))) {
        id_queue_push(&layer->direct_to_preview, block);
        id_queue_mark(&layer->bounce_to_review, block, MARK_DROP);
    } else {
        film_doubt_near_edit(layer->film, block);
        id_queue_push(&layer->bounce_to_review, block);
    }
}

void invalidate_list_blocks(const invalidator *rules, dirty_layer *layer)
{
    const id_queue *touched = &rules->texels->touched;
    for (size_t i = 0; i < id_queue_count(touched); i++)
        touched_block_list(rules, layer, id_queue_at(touched, i),
                           id_queue_marks(touched, id_queue_at(touched, i)));
    const instance_table *instances = &rules->scene->instances;
    bool drops_all = rules->drops_all || layer->sources->is_new;
    if (drops_all)
        instances_queue_blocks(instances, &layer->bounce_to_review, MARK_DROP);
    if (drops_all || (layer->relights_all && !rules->keeps_stale))
        instances_queue_blocks(instances, &layer->direct_to_preview, 0);
    else if (!rules->keeps_stale)
        layer->reviewed_light_count =
            shadow_volumes_find_blocks(rules->scene, layer->sources, &layer->direct_to_review);
}

bool invalidate_review_direct(const invalidator *rules, dirty_layer *layer)
{
    batch *work = batch_begin(rules->dispatch, layer->sources->space, KERNEL_REVIEW_DIRECT);
    while (id_queue_count(&layer->direct_to_review) && batch_has_room(work)) {
        uint32_t block = id_queue_pop(&layer->direct_to_review);
        const film_block *state = film_block_at(layer->film, block);
        /* The review's few rays would miss a thin pool that has moved onto the block. */
        if (!id_queue_has(&layer->direct_to_preview, block))
            BATCH_ADD(work, 1, direct_review_job, .block = block, .light_count = layer->reviewed_light_count,
                      .reached_lights = state->has_thin_pool ? UINT32_MAX : state->reached_lights);
    }
    batch_run(work);
    EACH_JOB (direct_review_job, job, work)
        if (job->result.is_stale)
            id_queue_push(&layer->direct_to_preview, job->block);
    return !id_queue_count(&layer->direct_to_review);
}

static void preview_take(const invalidator *rules, dirty_layer *layer, const direct_job *job)
{
    invalidate_note_preview(layer, job->block, TERM_DIRECT, float_from_bits(job->result.peak_bits), true,
                            false);
    film_add_reached_lights(layer->film, job->block, job->result.reached_lights);
    /* Noise is measured against all of a texel's light, so paths that were enough beside a lamp's direct
     * light may not be once that has gone. */
    if (!rules->keeps_stale && film_block_at(layer->film, job->block)->samples[TERM_BOUNCE])
        film_forget_noise(layer->film, job->block, TERM_BOUNCE);
    id_queue_push(&layer->bounce_to_review, job->block);
}

/* Most blocks lie far from all the lights of a style, and have no slot in it to clear. */
static void preview_add(const invalidator *rules, dirty_layer *layer, batch *work, uint32_t block)
{
    direct_job job = {.block = block, .sample_count = 1, .starts_mean = true, .is_preview = true};
    if (film_has_slot(layer->film, block) ||
        shadow_volumes_may_light(layer->sources, block_bounds(device_scene_block(rules->scene, block))))
        batch_add(work, 1, &job, sizeof job);
    else
        preview_take(rules, layer, &job);
}

bool invalidate_preview_direct(const invalidator *rules, dirty_layer *layer)
{
    for (id_queue *allocated = film_events(layer->film, FILM_ALLOCATED); id_queue_count(allocated);) {
        uint32_t block = id_queue_pop(allocated);
        id_queue_push(&layer->direct_to_preview, block);
        id_queue_mark(&layer->bounce_to_review, block, MARK_DROP);
    }
    batch *work = batch_begin(rules->dispatch, layer->sources->space, KERNEL_SAMPLE_DIRECT);
    while (id_queue_count(&layer->direct_to_preview) && batch_has_room(work)) {
        uint32_t block = id_queue_pop(&layer->direct_to_preview);
        /* A block may have been listed before an edit that removed it. */
        if (device_scene_block(rules->scene, block)->texel_count)
            preview_add(rules, layer, work, block);
    }
    batch_run(work);
    EACH_JOB (direct_job, job, work)
        preview_take(rules, layer, job);
    return !id_queue_count(&layer->direct_to_preview);
}
