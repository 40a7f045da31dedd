#include "bake/scene/shards.h"

/* A shard gets up to MOST_REGIONS regions, each of at least LEAST_REGION_BLOCKS blocks. More regions even out
 * the cost, and larger ones share less work with their neighbours. */
#define MOST_REGIONS 8
#define LEAST_REGION_BLOCKS 4096

typedef struct ranked_block {
    float place; /* along the axis that is being cut */
    uint32_t id;
} ranked_block;

typedef struct division {
    instance_table *table;
    const scene_settings *settings;
    ARRAY(box) own; /* these hold this shard's regions, and all that their texels are joined to */
} division;

static int ranked_compare(const void *left, const void *right)
{
    const ranked_block *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->id > b->id) - (a->id < b->id);
}

static void region_deal(division *all, const ranked_block *blocks, size_t count, uint32_t region)
{
    instance_table *table = all->table;
    bool is_own = region % all->settings->shard_count == all->settings->shard;
    box reach = box_empty();
    for (size_t i = 0; i < count; i++) {
        scene_block *block = &table->blocks.items[blocks[i].id];
        block->is_foreign = !is_own;
        reach = box_union(reach, box_grow(block_bounds(block), TEXEL_REACH * block->texel_size));
    }
    if (is_own && count)
        ARRAY_PUSH(all->own, reach);
}

/* Cuts across the longest axis until each region is left with an equal share of the texels. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the regions
static void regions_cut(division *all, ranked_block *blocks, size_t count, range regions)
{
    if (regions.count == 1 || !count) {
        region_deal(all, blocks, count, regions.first);
        return;
    }
    const scene_block *states = all->table->blocks.items;
    box bounds = box_empty();
    uint64_t texels = 0;
    for (size_t i = 0; i < count; i++)
        bounds = box_include(bounds, states[blocks[i].id].centre), texels += states[blocks[i].id].texel_count;
    vec3 size = box_size(bounds);
    int axis = size.x >= MAX(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
    for (size_t i = 0; i < count; i++)
        blocks[i].place = states[blocks[i].id].centre.axis[axis];
    qsort(blocks, count, sizeof *blocks, ranked_compare);

    uint32_t half = regions.count / 2;
    size_t cut = 0;
    for (uint64_t before = 0; before * regions.count < texels * half; cut++)
        before += states[blocks[cut].id].texel_count;
    regions_cut(all, blocks, cut, (range){regions.first, half});
    regions_cut(all, blocks + cut, count - cut, (range){regions.first + half, regions.count - half});
}

/* The texels of the blocks beside the shard's own are still placed, since the texel graph leads to them. */
static void foreign_blocks_empty(const division *all)
{
    for (uint32_t id = 0; id < all->table->blocks.count; id++) {
        scene_block *block = &all->table->blocks.items[id];
        if (!block->is_foreign || block->is_metered)
            continue;
        block->is_skipped = !boxes_overlap(all->own.items, all->own.count, block_bounds(block));
        block->texel_count = 0;
    }
}

void shards_divide(instance_table *table, const scene_settings *settings)
{
    ARRAY(ranked_block) blocks = {0};
    for (uint32_t id = 0; id < table->blocks.count; id++)
        if (table->blocks.items[id].texel_count)
            ARRAY_PUSH(blocks, (ranked_block){.id = id});
    uint32_t shard_count = settings->shard_count;
    uint32_t each = (uint32_t)CLAMP(blocks.count / shard_count / LEAST_REGION_BLOCKS, 1, MOST_REGIONS);
    division all = {.table = table, .settings = settings};
    regions_cut(&all, blocks.items, blocks.count, (range){0, each * shard_count});

    foreign_blocks_empty(&all);
    ARRAY_FREE(all.own);
    ARRAY_FREE(blocks);
}
