#include "bake/shards.h"

#include "bake/exposure.h"
#include "bake/level.h"

/* A shard gets up to this many regions, each of at least that many blocks. More regions even out the cost;
 * larger ones share less work with their neighbours. */
#define MOST_REGIONS 8
#define LEAST_REGION_BLOCKS 4096

typedef struct ranked_block {
    float place; /* along the axis that is being cut */
    uint32_t id;
} ranked_block;

typedef struct division {
    level *world;
    ARRAY(box) own; /* hold this shard's regions, and all that their texels are joined to */
} division;

static int ranked_compare(const void *left, const void *right)
{
    const ranked_block *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->id > b->id) - (a->id < b->id);
}

static void region_deal(division *all, const ranked_block *blocks, size_t count, uint32_t region)
{
    instance_table *table = &all->world->instances;
    bool is_own = region % all->world->settings->shard_count == all->world->settings->shard;
    box reach = box_empty();
    for (size_t i = 0; i < count; i++) {
        block_state *block = &table->blocks.items[blocks[i].id];
        float texel_size = table->slots.items[block->instance].record.texel_size;
        block->is_foreign = !is_own;
        reach = box_union(reach, box_grow(block_bounds(block), TOUCH_DISTANCE * texel_size));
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
    const block_state *states = all->world->instances.blocks.items;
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

/* Blocks beside the shard's own are surveyed and no more. Those that were never surveyed count as unused. */
static void foreign_blocks_forget(const division *all)
{
    level *world = all->world;
    job_set_clear(&world->change.surveyed);
    for (uint32_t id = 0; id < world->instances.blocks.count; id++) {
        block_state *block = &world->instances.blocks.items[id];
        bool is_needed = !block->is_foreign || exposure_reads_block(world, id);
        if (is_needed || boxes_overlap(all->own.items, all->own.count, block_bounds(block)))
            job_set_add(&world->change.surveyed, id, JOB_WHOLE | JOB_DROP);
        if (!is_needed)
            block->texel_count = 0;
    }
    workspace_zero(world->memory.space, BUFFER_FINISHES, 0, world->instances.blocks.count * LANES);
}

void shards_divide(level *world)
{
    ARRAY(ranked_block) blocks = {0};
    for (uint32_t id = 0; id < world->instances.blocks.count; id++)
        if (world->instances.blocks.items[id].texel_count)
            ARRAY_PUSH(blocks, (ranked_block){.id = id});
    uint32_t shard_count = world->settings->shard_count;
    uint32_t each = (uint32_t)CLAMP(blocks.count / shard_count / LEAST_REGION_BLOCKS, 1, MOST_REGIONS);
    division all = {.world = world};
    regions_cut(&all, blocks.items, blocks.count, (range){0, each * shard_count});
    /* Which styles are sampled depends on white, which is measured over every texel. */
    if (world->layers.count == 1)
        foreign_blocks_forget(&all);
    ARRAY_FREE(all.own);
    ARRAY_FREE(blocks);
}
