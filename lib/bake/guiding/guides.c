#include "bake/guiding/guides.h"

#include "bake/guiding/source_worth.h"

/* An outline cuts the corners of its source, so a box is grown by this fraction of its size. It is also given
 * this fraction of its width as its least thickness. */
#define BOX_MARGIN 0.15F
#define LEAST_THICKNESS 0.02F
/* A guide is kept while it holds its source, and its area and radiance are within this factor of a new one's.
 */
#define KEPT_WITHIN 2.0F
/* In view distances: the points that could use a guide lie within this distance of it. */
#define GUIDE_REACH 6.0F

static void guides_send(const guide_set *guides)
{
    guide_record *records = NEW(guide_record, guides->slots.count);
    for (size_t i = 0; i < guides->slots.count; i++) {
        const guide_slot *slot = &guides->slots.items[i];
        const vec3 *axes = slot->bounds.axes;
        if (slot->is_in_use)
            records[i] = (guide_record){slot->bounds.centre,    slot->reach,    {axes[0], axes[1], axes[2]},
                                        slot->bounds.half_size, slot->radiance, slot->is_vital};
    }
    workspace_write(guides->search.space, BUFFER_GUIDES, 0, guides->slots.count, records);
    workspace_write(guides->search.space, BUFFER_GUIDING, 0, 1,
                    &(guiding_constants){(word)guides->slots.count, guides->starts_over});
    free(records);
}

guide_set guides_make(dispatcher *dispatch, const device_scene *resident, workspace *layer)
{
    guide_set guides = {.search = source_search_make(dispatch, resident, layer)};
    guides_send(&guides);
    return guides;
}

void guides_free(guide_set *guides)
{
    source_search_free(&guides->search);
    ARRAY_FREE(guides->clusters);
    ARRAY_FREE(guides->slots);
    ARRAY_FREE(guides->has_vital);
    id_queue_free(&guides->unchosen);
    id_queue_free(&guides->switched);
}

void guides_follow(guide_set *guides, const scene_change *change)
{
    source_search *search = &guides->search;
    if (change->is_fresh) {
        source_search old = *search;
        guides_free(guides);
        *guides = guides_make(old.dispatch, old.scene, old.space);
    }
    ARRAY_RESIZE(guides->has_vital, device_scene_group_count(search->scene));
    source_search_follow(search, change);
}

static guide_slot slot_of(const source_cluster *cluster)
{
    guide_slot slot = {true,
                       cluster->kind,
                       cluster->bounds,
                       cluster->radiance,
                       GUIDE_REACH * cluster->view_distance + cluster->bounds.half_size.x,
                       source_is_vital(cluster)};
    vec3 *size = &slot.bounds.half_size;
    *size = vec3_scale(*size, 1 + BOX_MARGIN);
    size->z = MAX(size->z, LEAST_THICKNESS * size->y);
    return slot;
}

static bool are_alike(float a, float b)
{
    return a <= KEPT_WITHIN * b && b <= KEPT_WITHIN * a;
}

static bool slot_serves(const guide_slot *old, const source_cluster *cluster)
{
    const oriented_box *bounds = &old->bounds;
    if (!old->is_in_use || old->kind != cluster->kind ||
        !oriented_box_holds(bounds, cluster->extremes, BOX_EXTREMES, LEAST_THICKNESS * bounds->half_size.y))
        return false;
    guide_slot new = slot_of(cluster);
    return (old->is_vital || !new.is_vital) &&
           are_alike(oriented_box_area(bounds), oriented_box_area(&new.bounds)) &&
           are_alike(old->radiance, new.radiance);
}

static box slot_bounds(const guide_slot *slot)
{
    return box_grow((box){slot->bounds.centre, slot->bounds.centre}, vec3_length(slot->bounds.half_size));
}

/* Returns a box around the guides that have come or gone. */
static box slots_fill(guide_set *guides, const cluster_array *clusters)
{
    size_t count = MIN(clusters->count, MOST_GUIDES), old_count = guides->slots.count;
    bool *is_kept = NEW(bool, old_count), *is_served = NEW(bool, count);
    box changed = box_empty();
    for (size_t i = 0; i < count && !guides->starts_over; i++)
        for (size_t slot = 0; slot < old_count && !is_served[i]; slot++)
            if (!is_kept[slot] && slot_serves(&guides->slots.items[slot], &clusters->items[i]))
                is_kept[slot] = is_served[i] = true;
    for (size_t slot = 0; slot < old_count; slot++) {
        if (guides->slots.items[slot].is_in_use && !is_kept[slot])
            changed = box_union(changed, slot_bounds(&guides->slots.items[slot]));
        guides->slots.items[slot].is_in_use = is_kept[slot];
    }
    for (size_t i = 0, slot = 0; i < count; i++) {
        if (is_served[i])
            continue;
        while (slot < guides->slots.count && guides->slots.items[slot].is_in_use)
            slot++;
        ARRAY_RESIZE(guides->slots, MAX(guides->slots.count, slot + 1));
        guides->slots.items[slot] = slot_of(&clusters->items[i]);
        changed = box_union(changed, slot_bounds(&guides->slots.items[slot]));
    }
    while (guides->slots.count && !guides->slots.items[guides->slots.count - 1].is_in_use)
        guides->slots.count--;
    free(is_served);
    free(is_kept);
    return changed;
}

void guides_begin_search(guide_set *guides, bool starts_over)
{
    starts_over |= guides->starts_over && !guides->are_chosen;
    bool has_changed = starts_over != guides->starts_over;
    guides->starts_over = starts_over, guides->are_chosen = false;
    if (has_changed)
        guides_send(guides);
}

box guides_update(guide_set *guides)
{
    if (!guides->search.has_new_sources)
        return box_empty();
    guides->search.has_new_sources = false;
    clusters_update(&guides->clusters, &guides->search);
    cluster_array ranked = sources_rank(&guides->clusters);
    box changed = slots_fill(guides, &ranked);
    ARRAY_FREE(ranked);
    if (box_is_empty(changed))
        return changed;
    guides_send(guides);
    for (uint32_t group = 0; group < guides->has_vital.count; group++) {
        guides_queue_group(guides, group);
        if (guides->has_vital.items[group])
            id_queue_push(&guides->switched, group);
    }
    return changed;
}

void guides_queue_group(guide_set *guides, uint32_t group)
{
    if (guides->slots.count || guides->has_vital.items[group])
        id_queue_push(&guides->unchosen, group);
}

bool guides_choose(guide_set *guides, sweep_record sweep, bool *has_new_light)
{
    const source_search *search = &guides->search;
    /* A style that has never had a guide needs no room for choices. */
    if (id_queue_count(&guides->unchosen))
        workspace_reserve(search->space, BUFFER_GUIDE_CHOICES, guides->has_vital.count * LANES);
    batch *work = batch_begin(search->dispatch, search->space, KERNEL_CHOOSE_GUIDES);
    while (id_queue_count(&guides->unchosen) && batch_has_room(work)) {
        uint32_t group = id_queue_pop(&guides->unchosen);
        guides->has_vital.items[group] = false;
        if (device_scene_has_group(search->scene, group))
            BATCH_ADD(work, 1, guide_choice_job, .group = group);
    }
    const kernel_name kernels[] = {KERNEL_CHOOSE_GUIDES, KERNEL_MEASURE_GUIDES};
    batch_run_in_sweep(work, kernels, COUNT_OF(kernels), sweep);
    EACH_JOB (guide_choice_job, job, work) {
        guides->has_vital.items[job->group] = job->result.has_vital;
        if (job->result.has_switched)
            id_queue_push(&guides->switched, job->group);
        *has_new_light |= job->result.has_new_light;
    }
    guides->are_chosen = !id_queue_count(&guides->unchosen);
    return guides->are_chosen;
}

typedef struct thin_pool_query {
    const guide_set *guides;
    box region;
} thin_pool_query;

static bool holds_thin_pool(const void *context, box bounds, float texel_size)
{
    const thin_pool_query *query = context;
    const guide_set *guides = query->guides;
    if (!box_overlaps(query->region, bounds))
        return false;
    vec3 centre = box_centre(bounds);
    float radius = vec3_length(box_size(bounds)) / 2;
    for (const guide_slot *slot = guides->slots.items; slot != guides->slots.items + guides->slots.count;
         slot++)
        if (slot->is_in_use && slot->kind == SEARCH_POOL && slot->bounds.half_size.y <= texel_size / 2 &&
            oriented_box_holds(&slot->bounds, &centre, 1, radius))
            return true;
    return false;
}

void guides_find_thin_pools(const guide_set *guides, box region, id_queue *blocks)
{
    if (guides->slots.count)
        device_scene_find_blocks(guides->search.scene, holds_thin_pool, &(thin_pool_query){guides, region},
                                 blocks);
}
