/* What an edit makes stale where the preview is blind: in a cranny that no patch sees into, and where a
 * source is too small for the patches and their search. Only a replay can tell there.
 *
 * Doubt spreads from place to place: a block that the preview cannot speak for is replayed if the light has
 * changed beside it. A missed source may lie far away, so some blocks that seem unchanged are replayed too,
 * as sentinels. If they turn out to have changed greatly, nothing around them can be trusted. */
#include "bake/invalidate/invalidator.h"

#include "bake/integrator/replay.h"

/* A block lies in a cranny if more than this fraction of its open texels see no patch. */
#define CRANNY_FRACTION 0.2F
/* This many of the blocks nearest to an edit are sentinels. Of the next as many, every second one is, and so
 * on, so their number grows with the logarithm of the scene's size. The first is for the blocks that hold far
 * more light than their preview, and the second for all others. */
#define UNEXPLAINED_SENTINELS 24
#define OTHER_SENTINELS 4
/* One rare path can surprise a sentinel, so it takes this many to show that a source was missed. */
#define LEAST_SURPRISES 3
/* In widths of a block: all samples within this distance of those sentinels are then dropped. */
#define MISSED_SOURCE_REACH 16
/* The blocks are ranked by their distance from the edit, in this many steps an octave. */
#define STEPS_AN_OCTAVE 8
#define OCTAVE_BITS (1U << 23)
#define DISTANCE_STEPS (16 * STEPS_AN_OCTAVE)

static bool is_in_cranny(const invalidator *rules, uint32_t block)
{
    block_coverage coverage = rules->texels->coverage.items[block];
    return coverage.unbound >
           CRANNY_FRACTION * (float)(device_scene_block(rules->scene, block)->texel_count - coverage.buried);
}

/* Whether a block has samples from before the latest version, which nothing has put in doubt. */
static bool is_unjudged(const invalidator *rules, const film_block *state)
{
    return state->samples[TERM_BOUNCE] && !state->is_doubted &&
           state->judged_at != rules->scene->constants.edit;
}

static void block_doubt(dirty_layer *layer, uint32_t block)
{
    if (replay_is_possible(film_block_at(layer->film, block)))
        film_doubt(layer->film, block, (vec3){0}, false);
    else
        film_drop_samples(layer->film, block, TERM_BOUNCE);
}

/* Doubts the listed blocks beside which the light has changed, and keeps the others listed. Returns whether
 * it has doubted any. One that has no witness is taken to have changed, so its neighbours get another look.
 */
static bool blind_review(const invalidator *rules, dirty_layer *layer)
{
    bool has_doubted = false;
    for (size_t left = id_queue_count(&layer->blind); left > 0;) {
        batch *work = batch_begin(rules->dispatch, layer->sources->space, KERNEL_REVIEW_BLIND);
        for (; left > 0 && batch_has_room(work); left--) {
            uint32_t block = id_queue_pop(&layer->blind);
            const film_block *state = film_block_at(layer->film, block);
            if (is_unjudged(rules, state))
                BATCH_ADD(work, 1, blind_review_job, .block = block, .is_unexplained = state->is_unexplained,
                          .has_witness = replay_is_possible(state));
        }
        batch_run_then(work, KERNEL_MARK_BLIND);
        bool has_marked = false;
        EACH_JOB (blind_review_job, job, work) {
            if (job->result.is_near_change)
                block_doubt(layer, job->block);
            else
                id_queue_push(&layer->blind, job->block);
            has_doubted |= job->result.is_near_change;
            has_marked |= job->result.is_near_change && !job->has_witness;
        }
        left = has_marked ? id_queue_count(&layer->blind) : left;
    }
    return has_doubted;
}

/* Some blocks cannot wait to be reached. One that goes on sampling would lose its witness, and unexplained
 * light without a witness could have no sentinel. */
static void blind_list(const invalidator *rules, dirty_layer *layer)
{
    id_queue_clear(&layer->blind);
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene); block++) {
        const film_block *state = film_block_at(layer->film, block);
        if (!is_unjudged(rules, state) || !(state->is_unexplained || is_in_cranny(rules, block)))
            continue;
        uint32_t texel_count = device_scene_block(rules->scene, block)->texel_count;
        if (replay_is_possible(state)
                ? stopping_rule_next(&rules->tracer->rule, state, texel_count, TERM_BOUNCE) > 0
                : state->is_unexplained)
            block_doubt(layer, block);
        else
            id_queue_push(&layer->blind, block);
    }
}

static uint32_t distance_step(box edited, vec3 point)
{
    vec3 gap = vec3_subtract(point, vec3_min(vec3_max(point, edited.low), edited.high));
    float distance = box_is_empty(edited) ? 0 : vec3_length(gap);
    return MIN((float_to_bits(1 + distance) - float_to_bits(1)) / (OCTAVE_BITS / STEPS_AN_OCTAVE),
               DISTANCE_STEPS - 1);
}

/* Empties the steps. */
static void ranked_sentinels_post(film *light, index_array steps[DISTANCE_STEPS], size_t nearest)
{
    for (size_t step = 0, before = 0, rank = 0; step < DISTANCE_STEPS; step++) {
        for (; rank < before + steps[step].count; rank += 1 + rank / nearest)
            film_post_sentinel(light, steps[step].items[rank - before]);
        before += steps[step].count;
        ARRAY_FREE(steps[step]);
    }
}

static void sentinels_post(const invalidator *rules, dirty_layer *layer)
{
    index_array unexplained[DISTANCE_STEPS] = {0}, others[DISTANCE_STEPS] = {0};
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene); block++) {
        const film_block *state = film_block_at(layer->film, block);
        if (!is_unjudged(rules, state) || !replay_is_possible(state))
            continue;
        uint32_t step = distance_step(layer->edited, device_scene_block(rules->scene, block)->centre);
        index_array *ranked = state->is_unexplained ? &unexplained[step] : &others[step];
        ARRAY_PUSH(*ranked, block);
    }
    ranked_sentinels_post(layer->film, unexplained, UNEXPLAINED_SENTINELS);
    ranked_sentinels_post(layer->film, others, OTHER_SENTINELS);
}

void invalidate_list_blind(const invalidator *rules, dirty_layer *layer)
{
    if (!layer->has_unseen_edits || rules->keeps_stale)
        return;
    blind_list(rules, layer);
    blind_review(rules, layer);
    sentinels_post(rules, layer);
    irradiance_cache_drop_unexplained(&layer->paths->cache);
}

/* The irradiance cache may hold the missed source too, and so may every block that has read it since. */
static void surroundings_drop(const invalidator *rules, dirty_layer *layer, id_queue *surprised)
{
    box around = box_empty();
    while (id_queue_count(surprised)) {
        const scene_block *block = device_scene_block(rules->scene, id_queue_pop(surprised));
        around = box_union(
            around, box_grow(block_bounds(block), MISSED_SOURCE_REACH * BLOCK_SIDE * block->texel_size));
    }
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene); block++)
        if (film_block_at(layer->film, block)->samples[TERM_BOUNCE] &&
            box_overlaps(around, block_bounds(device_scene_block(rules->scene, block))))
            film_drop_samples(layer->film, block, TERM_BOUNCE);
    for (uint32_t group = 0; group < rules->patches->bounds.count; group++)
        if (box_overlaps(around, rules->patches->bounds.items[group].origins))
            irradiance_cache_drop(&layer->paths->cache, group);
}

bool invalidate_spread_doubt(const invalidator *rules, dirty_layer *layer)
{
    if (film_has_doubts(layer->film))
        return false;
    id_queue *surprised = film_events(layer->film, FILM_SURPRISED);
    bool has_missed_source = id_queue_count(surprised) >= LEAST_SURPRISES;
    if (has_missed_source)
        surroundings_drop(rules, layer, surprised);
    id_queue_clear(surprised);
    bool has_spread = film_take_new_changes(layer->film) && blind_review(rules, layer);
    return has_missed_source || has_spread;
}
