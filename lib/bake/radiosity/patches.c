#include "bake/radiosity/patches.h"

static const buffer_name LIGHT_BUFFERS[] = {BUFFER_PATCH_LIGHTS, BUFFER_EXITANCES, BUFFER_SMOOTHED};

void patches_free(patch_table *patches)
{
    id_queue_free(&patches->unplaced);
    ARRAY_FREE(patches->bounds);
    ARRAY_FREE(patches->district_bounds);
    id_queue_free(&patches->unbounded);
}

static size_t patch_count(const patch_table *patches)
{
    return (size_t)device_scene_group_count(patches->scene) * LANES;
}

void patches_follow(patch_table *patches)
{
    workspace *space = patches->scene->memory->space;
    workspace_reserve(space, BUFFER_BINDINGS, (size_t)device_scene_block_count(patches->scene) * LANES);
    workspace_reserve(space, BUFFER_PATCHES, patch_count(patches));
    workspace_reserve(space, BUFFER_LINK_SUMMARIES, patch_count(patches));
    workspace_reserve(space, BUFFER_LINKS, patch_count(patches) * PATCH_LINKS);
    workspace_reserve(space, BUFFER_LINK_LENGTHS, patch_count(patches) * PATCH_LINKS);
    ARRAY_RESIZE(patches->bounds, device_scene_group_count(patches->scene));
    size_t known = patches->district_bounds.count, districts = patches->bounds.count / DISTRICT_GROUPS + 1;
    if (districts > known) {
        workspace_zero(space, BUFFER_DISTRICTS, known, districts - known);
        ARRAY_RESIZE(patches->district_bounds, districts);
    }
    patches->bound_blocks = 0;
}

void patches_follow_layer(const patch_table *patches, const source_set *sources)
{
    for (size_t i = 0; i < COUNT_OF(LIGHT_BUFFERS); i++)
        workspace_reserve(sources->space, LIGHT_BUFFERS[i], patch_count(patches));
    if (sources->is_new) {
        workspace_zero(sources->space, BUFFER_EXITANCES, NO_PATCH, LANES);
        workspace_zero(sources->space, BUFFER_SMOOTHED, NO_PATCH, LANES);
    }
}

void patches_queue_group(patch_table *patches, uint32_t group, word dirty)
{
    id_queue_mark(&patches->unplaced, group, dirty);
}

bool patches_place(patch_table *patches, workspace *layer)
{
    batch *work = batch_begin(patches->dispatch, layer, KERNEL_PLACE_PATCHES);
    while (id_queue_count(&patches->unplaced) && batch_has_room(work)) {
        uint32_t dirty, group = id_queue_pop_marked(&patches->unplaced, &dirty);
        BATCH_ADD(work, dirty & GROUP_MOVED ? WHOLE_JOB_COST : 1, patch_placement_job, .group = group,
                  .dirty = dirty);
    }
    batch_run(work);
    return !id_queue_count(&patches->unplaced);
}

bool patches_bind(patch_table *patches, const texel_table *texels, workspace *layer)
{
    batch *work = batch_begin(patches->dispatch, layer, KERNEL_BIND_TEXELS);
    while (patches->bound_blocks < id_queue_count(&texels->touched) && batch_has_room(work)) {
        uint32_t block = id_queue_at(&texels->touched, patches->bound_blocks++);
        bool is_moved = id_queue_marks(&texels->touched, block) & BLOCK_MOVED;
        BATCH_ADD(work, is_moved ? WHOLE_JOB_COST : 1, binding_job, .block = block, .is_moved = is_moved);
    }
    batch_run_then(work, KERNEL_FIND_RIVALS);
    return patches->bound_blocks == id_queue_count(&texels->touched);
}

void patches_set_bounds(patch_table *patches, uint32_t group, const group_bounds *bounds)
{
    patches->bounds.items[group] = *bounds;
    id_queue_push(&patches->unbounded, group / DISTRICT_GROUPS);
}

static range district_groups(const patch_table *patches, uint32_t district)
{
    uint32_t count = (uint32_t)patches->bounds.count, first = MIN(district * DISTRICT_GROUPS, count);
    return (range){first, MIN(count - first, DISTRICT_GROUPS)};
}

static void district_bound(patch_table *patches, uint32_t district)
{
    group_bounds all = {box_empty(), box_empty(), box_empty(), box_empty()};
    range groups = district_groups(patches, district);
    for (uint32_t group = groups.first; group < range_end(groups); group++) {
        const group_bounds *own = &patches->bounds.items[group];
        if (device_scene_has_group(patches->scene, group))
            all = (group_bounds){
                box_union(all.origins, own->origins), box_union(all.miss_bounds, own->miss_bounds),
                box_union(all.hit_bounds, own->hit_bounds), box_union(all.miss_reach, own->miss_reach)};
    }
    patches->district_bounds.items[district] = all;
}

void patches_find_groups(patch_table *patches, bounds_filter *accepts, const void *context, id_queue *groups,
                         uint32_t marks)
{
    while (id_queue_count(&patches->unbounded))
        district_bound(patches, id_queue_pop(&patches->unbounded));
    for (uint32_t district = 0; district < patches->district_bounds.count; district++) {
        if (!accepts(context, &patches->district_bounds.items[district]))
            continue;
        range own = district_groups(patches, district);
        for (uint32_t group = own.first; group < range_end(own); group++)
            if (device_scene_has_group(patches->scene, group) &&
                accepts(context, &patches->bounds.items[group]))
                id_queue_mark(groups, group, marks);
    }
}

void patches_queue_readers(const patch_table *patches, uint32_t group, uint64_t members, id_queue *blocks)
{
    for (uint32_t slot = patches->scene->instances.group_owners.items[group]; members && slot != NONE;) {
        const instance *item = device_scene_instance(patches->scene, slot);
        const uint32_t *first = item->geometry->first_readers + (group - item->groups.first);
        const shape_reader *readers = item->geometry->readers;
        uint64_t own = members >> item->record.first_patch % LANES;
        for (uint32_t i = first[0]; i < first[1] && readers[i].block < item->blocks.count; i++)
            if (readers[i].patches & own)
                id_queue_push(blocks, item->blocks.first + readers[i].block);
        slot = item->next_in_group;
    }
}
