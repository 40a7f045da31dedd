#include "bake/film/texels.h"

/* Blocks of foliage take many times as long to place as those of a floor, and a launch is sized by the one
 * before it. So each takes runs of this many blocks from all over the scene. */
#define PLACED_RUN_BLOCKS 256

static const buffer_name TEXEL_BUFFERS[] = {BUFFER_TEXELS, BUFFER_TEXEL_GRAPH, BUFFER_STATUSES};

void texels_free(texel_table *texels)
{
    id_queue_free(&texels->unplaced);
    id_queue_free(&texels->touched);
    id_queue_free(&texels->unjoined);
    ARRAY_FREE(texels->coverage);
    ARRAY_FREE(texels->buried_counts);
    id_queue_free(&texels->recounted);
}

static void coverage_follow(texel_table *texels, const scene_change *change)
{
    ARRAY_RESIZE(texels->coverage, device_scene_block_count(texels->scene));
    ARRAY_RESIZE(texels->buried_counts, texels->scene->instances.slots.count);
    for (size_t i = 0; i < change->freed.count; i++) {
        const freed_blocks *freed = &change->freed.items[i];
        texels->buried_counts.items[freed->slot] = 0;
        for (uint32_t block = freed->blocks.first; block < range_end(freed->blocks); block++)
            texels->coverage.items[block] = (block_coverage){0};
    }
}

void texels_follow(texel_table *texels, const scene_change *change)
{
    const device_scene *resident = texels->scene;
    workspace *space = resident->memory->space;
    size_t count = (size_t)device_scene_block_count(resident) * LANES;
    for (size_t i = 0; i < COUNT_OF(TEXEL_BUFFERS); i++)
        workspace_reserve(space, TEXEL_BUFFERS[i], count);
    workspace_reserve(space, BUFFER_EXTRAS, resident->settings->outputs ? count : 0);
    /* The texels that a shard skips count as unused. */
    if (device_scene_is_shard(resident))
        workspace_zero(space, BUFFER_STATUSES, 0, count);
    coverage_follow(texels, change);

    id_queue_clear(&texels->touched);
    for (size_t i = 0; i < change->instances.count; i++) {
        instance_change changed = change->instances.items[i];
        range blocks = device_scene_instance(resident, changed.slot)->blocks;
        for (uint32_t id = blocks.first; id < range_end(blocks) && changed.event != INSTANCE_REPAINTED; id++)
            if (!device_scene_block(resident, id)->is_skipped)
                id_queue_mark(&texels->unplaced, id,
                              BLOCK_MOVED | (changed.event == INSTANCE_NEW ? BLOCK_NEW : 0));
    }
    id_queue_scatter(&texels->unplaced, PLACED_RUN_BLOCKS);
}

static bool is_within_reach(const void *change, box bounds, float texel_size)
{
    return scene_change_overlaps(change, box_grow(bounds, TEXEL_REACH * texel_size));
}

void texels_queue_near(texel_table *texels, const scene_change *change)
{
    if (change->boxes.count)
        device_scene_find_blocks(texels->scene, is_within_reach, change, &texels->unplaced);
}

bool texels_place(texel_table *texels, workspace *layer)
{
    batch *work = batch_begin(texels->dispatch, layer, KERNEL_PLACE_TEXELS);
    while (id_queue_count(&texels->unplaced) && batch_has_room(work)) {
        uint32_t marks, block = id_queue_pop_marked(&texels->unplaced, &marks);
        BATCH_ADD(work, marks & BLOCK_MOVED ? WHOLE_JOB_COST : 1, texel_placement_job, .block = block,
                  .is_moved = (marks & BLOCK_MOVED) != 0, .is_new = (marks & BLOCK_NEW) != 0);
    }
    batch_run_then(work, KERNEL_FREE_TEXELS);
    EACH_JOB (texel_placement_job, job, work) {
        if (device_scene_block(texels->scene, job->block)->texel_count &&
            (job->is_moved || job->result.is_near_edit)) {
            id_queue_mark(&texels->touched, job->block,
                          job->is_moved              ? BLOCK_MOVED | BLOCK_DISPLACED
                          : job->result.displacement ? BLOCK_DISPLACED
                                                     : 0);
            id_queue_push(&texels->unjoined, job->block);
        }
    }
    return !id_queue_count(&texels->unplaced);
}

bool texels_join(texel_table *texels, workspace *layer)
{
    batch *work = batch_begin(texels->dispatch, layer, KERNEL_JOIN_TEXELS);
    while (id_queue_count(&texels->unjoined) && batch_has_room(work)) {
        uint32_t block = id_queue_pop(&texels->unjoined);
        if (device_scene_block(texels->scene, block)->texel_count)
            BATCH_ADD(work, 1, block_job, .block = block);
    }
    batch_run(work);
    return !id_queue_count(&texels->unjoined);
}

void texels_note_coverage(texel_table *texels, uint32_t block, block_coverage found)
{
    block_coverage *known = &texels->coverage.items[block];
    uint32_t slot = device_scene_block(texels->scene, block)->instance;
    texels->buried_counts.items[slot] += found.buried - known->buried;
    if (found.buried != known->buried)
        id_queue_push(&texels->recounted, slot);
    *known = found;
}
