/* Where an edit can have made, moved or closed a small source, and so where the patches search again. The
 * light through a guide is part of the preview, so the other rules then see what that has changed. */
#include "bake/invalidate/invalidator.h"

#include "bake/invalidate/shadow_volumes.h"

/* In its own sizes: a patch this near to changed geometry looks for an opening that it may have uncovered. */
#define UNCOVERING_REACH 20.0F
/* So does a patch whose links end this near to it, since a small plug may sit in the far wall of a hall. */
#define THICKEST_WALL_METRES 1.0F
/* In near radii: a patch this near to an edited lamp looks for its pools. */
#define POOL_REACH 20.0F

static bool may_uncover_opening(const group_bounds *bounds, box changed)
{
    float reach = UNCOVERING_REACH * vec3_largest(box_size(changed));
    return box_overlaps(bounds->origins, box_grow(changed, reach)) ||
           box_overlaps(bounds->hit_bounds, box_grow(changed, MIN(reach, THICKEST_WALL_METRES)));
}

/* Whether an edited lamp can light a group, or could before. */
static bool edited_lamp_reaches(const source_set *sources, box origins)
{
    for (word i = 0; i < sources->constants.edited_light_count; i++) {
        const light_record *light = &sources->lights.items[sources->constants.light_count + i];
        box lamp = {light->frame.translation, light->frame.translation};
        if (box_overlaps(origins, box_grow(lamp, MIN(light_reach(light), POOL_REACH * light->near_radius))))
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
    guides_begin_search(layer->guides, searches_all);
    for (word i = 0; i < sources->constants.edited_light_count; i++)
        layer->guides->search.edited_lights |=
            LIGHT_BIT(sources->lights.items[sources->constants.light_count + i].slot);
    /* A pool may have been uncovered wherever the changed geometry casts a shadow. */
    shadow_array shadows = {0};
    for (word i = 0; i < sources->constants.light_count; i++)
        shadow_volumes_add(&shadows, &sources->lights.items[i], change);
    for (uint32_t group = 0; group < rules->patches->bounds.count; group++) {
        const group_bounds *bounds = &rules->patches->bounds.items[group];
        box origins = bounds->origins;
        bool is_repainted_or_moved =
            id_queue_has(&rules->dirty_groups, group) && id_queue_marks(&rules->dirty_groups, group);
        uint32_t marks = searches_all || is_repainted_or_moved ? SEARCH_AGAIN : 0;
        for (size_t i = 0; i < change->boxes.count && !marks; i++)
            marks = may_uncover_opening(bounds, change->boxes.items[i]) ? SEARCH_CROSSING : 0;
        if (!marks && shadow_volumes_reach(&shadows, origins))
            marks = SEARCH_CROSSING;
        if (edited_lamp_reaches(sources, origins))
            marks |= SEARCH_EDITED_LIGHTS;
        if (marks)
            source_search_queue(&layer->guides->search, group, marks);
        /* The rays through a guide are in no link bounds, so any edit may have changed their light. */
        if (marks || (layer->has_unseen_edits && layer->guides->has_vital.items[group]))
            guides_queue_group(layer->guides, group);
    }
    ARRAY_FREE(shadows);
}

void invalidate_dim_sources(const invalidator *rules, dirty_layer *layer)
{
    for (uint32_t group = 0; group < rules->patches->bounds.count; group++) {
        source_search_queue(&layer->guides->search, group, 0);
        guides_queue_group(layer->guides, group);
    }
}

/* A few samples a texel can all miss a thin pool, so its blocks take many more; and they start anew if it is
 * new. */
void invalidate_thin_pools(const invalidator *rules, dirty_layer *layer)
{
    box region = guides_update(layer->guides);
    if (layer->has_unseen_moves)
        region =
            box_is_empty(layer->edited) ? box_grow((box){0}, FAR_AWAY) : box_union(region, layer->edited);
    layer->has_unseen_moves = false;
    if (box_is_empty(region))
        return;
    id_queue blocks = {0};
    guides_find_thin_pools(layer->guides, region, &blocks);
    for (size_t left = id_queue_count(&layer->thin_pools); left > 0; left--) {
        uint32_t block = id_queue_pop(&layer->thin_pools);
        if (!box_overlaps(region, block_bounds(device_scene_block(rules->scene, block))))
            id_queue_push(&layer->thin_pools, block);
        else if (!id_queue_has(&blocks, block))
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
    /* The cache holds the share of an environment image that next-event estimation leaves to its guides. */
    while (id_queue_count(&layer->guides->switched)) {
        uint32_t group = id_queue_pop(&layer->guides->switched);
        if (layer->sources->constants.environment.first_pixel)
            irradiance_cache_drop(&layer->paths->cache, group);
    }
    return is_done;
}
