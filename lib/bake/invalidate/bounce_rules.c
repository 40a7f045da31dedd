/* What an edit makes stale in the bounce term. A block loses it once its preview has moved by STALE_FRACTION
 * since its samples were begun. The preview's rays are fixed, so that difference is free of noise. */
#include "bake/invalidate/invalidator.h"

/* A style's peak in a block decides whether it is sampled there, which is decided again once that has moved
 * by this fraction. */
#define UNSAMPLED_TOLERANCE 0.1F

/* A block lies in a cranny if more than this fraction of its open texels see no patch. */
#define CRANNY_FRACTION 0.2F
/* With more boxes around dropped blocks than this, they are merged in pairs. */
#define MOST_DROPPED_BOXES 1024

void invalidate_note_preview(dirty_layer *layer, uint32_t block, term which, float peak, bool is_stale,
                             bool is_forced)
{
    film *light = layer->film;
    bool has_slot = film_has_slot(light, block);
    bool has_moved = !(fabsf(peak - film_block_at(light, block)->peaks[which]) <= UNSAMPLED_TOLERANCE * peak);
    if (film_style(light) != LAYER_STATIC && (has_moved || is_forced))
        film_set_peak(light, block, which, peak);
    if (has_slot && is_stale)
        film_drop_samples(light, block, which);
    if (has_slot ? is_stale : has_moved)
        film_note_redrawn(light, block);
}

static bool is_in_cranny(const invalidator *rules, uint32_t block)
{
    block_coverage coverage = rules->texels->coverage.items[block];
    return coverage.unbound >
           CRANNY_FRACTION * (float)(device_scene_block(rules->scene, block)->texel_count - coverage.buried);
}

static void drop_note(dirty_layer *layer, box bounds)
{
    box *boxes = layer->dropped.items;
    if (layer->dropped.count == MOST_DROPPED_BOXES) {
        layer->dropped.count /= 2;
        for (size_t i = 0; i < layer->dropped.count; i++)
            boxes[i] = box_union(boxes[2 * i], boxes[2 * i + 1]);
    }
    ARRAY_PUSH(layer->dropped, bounds);
}

/* During a drag, most blocks change by too little to be worth sending at every step. Those without samples
 * are therefore reviewed leniently, and once more before they are sampled. */
static void review_add(const invalidator *rules, dirty_layer *layer, batch *work, uint32_t block, bool drops)
{
    bool is_lenient = !rules->is_previewed && !film_block_at(layer->film, block)->samples[TERM_BOUNCE];
    bool may_skip = is_lenient && !drops && film_style(layer->film) == LAYER_STATIC &&
                    !layer->sources->constants.edited_light_count && !layer->relights_all &&
                    !film_has_extras(layer->film);
    if (is_lenient)
        id_queue_push(&layer->deferred, block);
    BATCH_ADD(work, 1, bounce_review_job, .block = block, .drops_samples = drops, .is_lenient = is_lenient,
              .may_skip = may_skip);
}

static void review_take(const invalidator *rules, dirty_layer *layer, const bounce_review_job *job)
{
    const scene_block *block = device_scene_block(rules->scene, job->block);
    texels_note_coverage(
        rules->texels, job->block,
        (block_coverage){job->result.buried_texels, job->result.unbound_texels, job->result.has_rivals});
    if (job->result.is_stale && !is_in_cranny(rules, job->block))
        drop_note(layer, block_bounds(block));
    film_set_brightness(layer->film, job->block, job->result.luminance / (float)block->texel_count);
    invalidate_note_preview(layer, job->block, TERM_BOUNCE, float_from_bits(job->result.peak_bits),
                            job->result.is_stale, job->drops_samples);
}

bool invalidate_review_bounce(const invalidator *rules, dirty_layer *layer)
{
    while (rules->is_previewed && id_queue_count(&layer->deferred))
        id_queue_push(&layer->bounce_to_review, id_queue_pop(&layer->deferred));
    batch *work = batch_begin(rules->dispatch, layer->sources->space, KERNEL_REVIEW_BOUNCE);
    while (id_queue_count(&layer->bounce_to_review) && batch_has_room(work)) {
        uint32_t marks, block = id_queue_pop_marked(&layer->bounce_to_review, &marks);
        /* A block may have been listed before an edit that removed it. */
        if (device_scene_block(rules->scene, block)->texel_count)
            review_add(rules, layer, work, block, marks & MARK_DROP);
    }
    batch_run(work);
    EACH_JOB (bounce_review_job, job, work)
        if (!job->may_skip || job->result.is_stale)
            review_take(rules, layer, job);
    return !id_queue_count(&layer->bounce_to_review);
}

/* No patch sees into a cranny, so a block there is dropped along with those around it. Samples that hold far
 * more light than the preview come from a source that it has missed, so they are dropped after any change of
 * light. */
void invalidate_unvouched(const invalidator *rules, dirty_layer *layer)
{
    bool checks = !rules->keeps_stale && (layer->dropped.count || layer->has_unseen_edits);
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene) && checks; block++) {
        const film_block *state = film_block_at(layer->film, block);
        if (state->samples[TERM_BOUNCE] &&
            ((state->is_unexplained && layer->has_unseen_edits) ||
             (is_in_cranny(rules, block) &&
              boxes_overlap(layer->dropped.items, layer->dropped.count,
                            block_bounds(device_scene_block(rules->scene, block))))))
            id_queue_mark(&layer->bounce_to_review, block, MARK_DROP);
    }
    irradiance_cache *cache = &layer->paths->cache;
    for (uint32_t group = 0; group < cache->groups.count && checks && layer->has_unseen_edits; group++)
        if (cache->groups.items[group].is_unexplained)
            irradiance_cache_drop(cache, group);
    layer->has_unseen_edits = false;
    layer->dropped.count = 0;
}
