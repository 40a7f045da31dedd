#include "bake/exposure.h"

#include "bake/level.h"

#include <string.h>

#define WHITE_PERCENTILE 0.9
/* A positive float is ranked by its upper bits first, and then by the rest. */
#define RANK_BITS 16

/* The frame's darkness, as a share of the typical irradiance. */
#define DARKNESS_SHARE 0.05
/* It is a power of two, and is kept until it is out by this factor. */
#define DARKNESS_SLACK 3.0F
#define MOST_BLOCKS_READ 1024

bool exposure_begin(level *world)
{
    bool has_new_light = false;
    EACH_LAYER (own, world)
        has_new_light |= own->has_new_light;
    if (world->measured_white > 0 || !has_new_light)
        return true;
    world->frame.adds_totals = true;
    level_send_frames(world);
    workspace_zero(world->memory.space, BUFFER_TOTALS, 0, world->instances.blocks.count * LANES);
    EACH_LAYER (own, world) {
        own->relights_all = true;
        instances_add_blocks(world, &own->reviewed, 0);
    }
    return true;
}

/* Of the values above 0, which are given as their bits; 0 if there is none. */
static float percentile_of(const uint32_t *values, size_t count, double share)
{
    uint32_t found = 0, mask = 0;
    size_t *counts = NEW(size_t, 1 << RANK_BITS), rank = 0;
    for (size_t i = 0; i < count; i++)
        rank += values[i] != 0;
    rank = (size_t)ceil(share * (double)rank);
    for (int shift = RANK_BITS; shift >= 0 && rank; shift -= RANK_BITS) {
        memset(counts, 0, sizeof *counts << RANK_BITS);
        for (size_t i = 0; i < count; i++)
            counts[values[i] >> shift & UINT16_MAX] += values[i] && (values[i] & mask) == found;
        uint32_t digit = 0;
        for (; rank > counts[digit]; digit++)
            rank -= counts[digit];
        found |= digit << shift, mask |= (uint32_t)UINT16_MAX << shift;
    }
    free(counts);
    float value;
    memcpy(&value, &found, sizeof value);
    return value;
}

bool exposure_find_white(level *world)
{
    if (!world->frame.adds_totals)
        return true;
    size_t count = world->instances.blocks.count * LANES;
    uint32_t *totals = NEW(uint32_t, count);
    workspace_read(world->memory.space, BUFFER_TOTALS, 0, count, totals);
    world->measured_white = percentile_of(totals, count, WHITE_PERCENTILE);
    free(totals);
    world->frame.adds_totals = false;
    level_send_frames(world);
    return true;
}

static float block_brightness(const level *world, size_t block)
{
    float sum = 0;
    EACH_LAYER (own, world)
        sum += own->sheets.blocks.items[block].brightness;
    return sum;
}

static uint32_t reading_stride(const level *world)
{
    return (uint32_t)(world->instances.blocks.count / MOST_BLOCKS_READ + 1);
}

/* One of each run of `stride` blocks, at a place that varies. */
static uint32_t run_block(uint32_t run, uint32_t stride)
{
    const uint32_t golden = 0x9e3779b9U;
    return run * stride + (run * golden >> 16) % stride;
}

bool exposure_reads_block(const level *world, uint32_t block)
{
    return block == run_block(block / reading_stride(world), reading_stride(world));
}

/* From the mean of the roots, which neither a sunlit yard nor a black cellar can sway much. */
static double typical_brightness(const level *world)
{
    double roots = 0, count = 0;
    for (uint32_t run = 0, i; (i = run_block(run, reading_stride(world))) < world->instances.blocks.count;
         run++) {
        roots += sqrtf(block_brightness(world, i)) * (float)world->instances.blocks.items[i].texel_count;
        count += world->instances.blocks.items[i].texel_count;
    }
    return count > 0 ? roots * roots / (count * count) : 0;
}

/* What was too dark to matter may matter now. */
static void dark_blocks_recheck(level *world, float darkness)
{
    layer *own = world->layer;
    own->is_unsettled = true;
    cache_drop(world);
    for (uint32_t i = 0; i < world->instances.blocks.count; i++) {
        block_light *block = &own->sheets.blocks.items[i];
        if (sheets_hold(&own->sheets, i) && block->brightness < darkness) {
            block->noise[TERM_DIRECT] = block->noise[TERM_BOUNCE] = INFINITY;
            job_set_add(&own->reviewed, i, 0);
            refiner_add(world, i);
        }
    }
}

bool exposure_find_darkness(level *world)
{
    float before = world->frame.darkness, wanted = (float)(DARKNESS_SHARE * typical_brightness(world));
    if (wanted <= before * DARKNESS_SLACK && before <= wanted * DARKNESS_SLACK)
        return true;
    world->frame.darkness = wanted > 0 ? exp2f(roundf(log2f(wanted))) : 0;
    level_send_frames(world);
    EACH_LAYER (own, world) {
        layer_select(world, own);
        if (wanted < before && !world->keeps_stale)
            dark_blocks_recheck(world, before);
    }
    return true;
}
