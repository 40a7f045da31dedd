/* Where an edit can have made, moved or closed a small source, and so where the patches search again. The
 * light through a guide is part of the preview, so the other rules then see what that has changed. */
#include "bake/invalidate/invalidator.h"

#include "bake/invalidate/shadow_volumes.h"

/* In its own sizes: further from changed geometry than this, a patch does not look for an opening or a lamp's
 * pool that it may have uncovered. Nearer patches find the same one. */
#define UNCOVERING_REACH 20.0F

static bool may_uncover(const source_set *sources, box origins, box changed)
{
    if (box_overlaps(origins, box_grow(changed, UNCOVERING_REACH * vec3_largest(box_size(changed)))))
        return true;
    for (word i = 0; i < sources->constants.sun_count; i++)
        if (shadow_volumes_sun_passes(&sources->lights.items[i], origins, changed))
            return true;
    return false;
}

/* Whether an edited lamp can light a group, or could before. */
static bool edited_lamp_reaches(const source_set *sources, box origins)
{
    for (word i = 0; i < sources->constants.edited_light_count; i++) {
        const light_record *light = &sources->lights.items[sources->constants.light_count + i];
        box lamp = {light->frame.translation, light->frame.translation};
        if (box_overlaps(origins,
                         box_grow(lamp, MIN(light_reach(light), UNCOVERING_REACH * light->near_radius))))
            return true;
    }
    return false;
}

void invalidate_searches(const invalidator *rules, dirty_layer *layer)
{
    const scene_change *change = &rules->scene->change;
    const source_set *sources = layer->sources;
    bool searches_all =
        rules->drops_all || sources->is_new || sources->lamps_changed || sources->environment_changed;
    for (uint32_t group = 0; group < rules->patches->bounds.count; group++) {
        box origins = rules->patches->bounds.items[group].origins;
        bool is_repainted_or_moved =
            id_queue_has(&rules->dirty_groups, group) && id_queue_marks(&rules->dirty_groups, group);
        uint32_t marks =
            searches_all || is_repainted_or_moved || edited_lamp_reaches(sources, origins) ? SEARCH_AGAIN : 0;
        for (size_t i = 0; i < change->boxes.count && !marks; i++)
            marks = may_uncover(sources, origins, change->boxes.items[i]) ? SEARCH_CROSSING : 0;
        if (marks)
            source_search_queue(&layer->guides->search, group, marks);
        /* The rays through a guide are in no link bounds, so any edit may have changed their light. */
        if (marks || (layer->has_unseen_edits && layer->guides->has_guides.items[group]))
            guides_queue_group(layer->guides, group);
    }
}

/* A few samples a texel can all miss a thin pool, so its blocks take many more; and they start anew if it is
 * new. */
void invalidate_thin_pools(const invalidator *rules, dirty_layer *layer)
{
    if (!guides_update(layer->guides) && !layer->has_unseen_moves)
        return;
    layer->has_unseen_moves = false;
    id_queue blocks = {0};
    guides_find_thin_pools(layer->guides, &blocks);
    while (id_queue_count(&layer->thin_pools)) {
        uint32_t block = id_queue_pop(&layer->thin_pools);
        if (!id_queue_has(&blocks, block))
            film_set_thin_pool(layer->film, block, false);
    }
    while (id_queue_count(&blocks)) {
        uint32_t block = id_queue_pop(&blocks);
        const film_block *state = film_block_at(layer->film, block);
        if (!state->has_thin_pool && state->samples[TERM_DIRECT] && !rules->keeps_stale)
            id_queue_push(&layer->direct_to_preview, block);
        film_set_thin_pool(layer->film, block, true);
        id_queue_push(&layer->thin_pools, block);
    }
    id_queue_free(&blocks);
}

bool invalidate_guided_light(const invalidator *rules, dirty_layer *layer)
{
    bool is_done = guides_choose(layer->guides, rules->solve->sweep, &layer->has_new_guided_light);
    layer->is_unsettled |= layer->has_new_guided_light;
    return is_done;
}
