/* What an edit makes stale in the bounce term. The preview tells where to look: a block whose preview has
 * moved is put in doubt, and the integrator then replays its witness. A block is dropped at once only if it
 * has no witness, or has changed too much to be corrected. */
#include "bake/invalidate/invalidator.h"

#include "bake/integrator/replay.h"

/* A style's peak in a block decides whether it is sampled there, which is decided again once that has moved
 * by this fraction. */
#define UNSAMPLED_TOLERANCE 0.1F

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

/* Returns the largest change in a block's preview that a replay may be able to follow. */
static float most_change(const dirty_layer *layer, const film_block *state)
{
    if (!replay_is_possible(state))
        return 0;
    return layer->has_moving_light ? HOPELESS_FRACTION - vec3_sum_of_sizes(state->drift) : INFINITY;
}

/* During a drag, most blocks change by too little to be worth sending at every step. They are therefore
 * reviewed leniently, and once more when the light settles. */
static void review_add(const invalidator *rules, dirty_layer *layer, batch *work, uint32_t block, bool drops)
{
    const film_block *state = film_block_at(layer->film, block);
    bool is_lenient = !rules->is_previewed;
    bool may_skip = is_lenient && !drops && film_style(layer->film) == LAYER_STATIC &&
                    !layer->sources->constants.edited_light_count && !layer->relights_all &&
                    !film_has_extras(layer->film);
    if (is_lenient)
        id_queue_push(&layer->deferred, block);
    float tolerance = doubt_tolerance(&rules->tracer->rule, state);
    BATCH_ADD(work, 1, bounce_review_job, .block = block, .drops_samples = drops, .may_skip = may_skip,
              .tolerance = is_lenient ? MAX(tolerance, LENIENT_FRACTION) : tolerance,
              .most_change = most_change(layer, state));
}

static void review_take(const invalidator *rules, dirty_layer *layer, const bounce_review_job *job)
{
    const scene_block *block = device_scene_block(rules->scene, job->block);
    texels_note_coverage(
        rules->texels, job->block,
        (block_coverage){job->result.buried_texels, job->result.unbound_texels, job->result.has_rivals});
    word verdict = job->result.verdict;
    if (verdict == VERDICT_DOUBTED || verdict == VERDICT_SHIFTED)
        film_doubt(layer->film, job->block, job->result.drift, verdict == VERDICT_SHIFTED);
    film_set_brightness(layer->film, job->block, job->result.luminance / (float)block->texel_count);
    invalidate_note_preview(layer, job->block, TERM_BOUNCE, float_from_bits(job->result.peak_bits),
                            verdict == VERDICT_STALE, job->drops_samples);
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
        if (!job->may_skip || job->result.verdict != VERDICT_UNCHANGED)
            review_take(rules, layer, job);
    return !id_queue_count(&layer->bounce_to_review);
}
