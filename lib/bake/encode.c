#include "bake/encode.h"

#include "bake/coarsen.h"
#include "bake/discard.h"
#include "bake/level.h"
#include "runtime/halves.h"

#include <stddef.h>
#include <string.h>

#define MOST_TILES_A_BATCH 1024

_Static_assert(sizeof(bake_tile) == TILE_WORDS * sizeof(word) &&
                   offsetof(bake_tile, halves) == TILE_HEADER_WORDS * sizeof(word),
               "the device writes tiles in their final layout");
_Static_assert((int)TEXEL_VALID == STATE_VALID && TILE_SIDE == TILE_BLOCKS * BLOCK_SIDE, "one numbering");

static const struct {
    uint32_t output, layer;
} EXTRAS[] = {
    [CONTENT_DIRECTION] = {OUTPUT_DIRECTIONAL, LAYER_DIRECTIONAL},
    [CONTENT_OPENNESS] = {OUTPUT_AO, LAYER_AO},
    [CONTENT_VISIBILITY] = {OUTPUT_SHADOWMASK, LAYER_SHADOWMASK},
};

typedef struct batch {
    index_array tiles;
    index_array *styled; /* for each of those, where its styled layers are in `encoded` */
    job_array jobs;
    ARRAY(tile_order) orders;
} batch;

static void order_add(batch *work, const tile_state *tile, word content, uint32_t layer_number)
{
    tile_order order = {
        .content = content, .header = {tile->page, layer_number, tile->x, tile->y}, .scale = 1};
    memcpy(order.blocks, tile->blocks, sizeof order.blocks);
    ARRAY_PUSH(work->jobs, (job_record){.id = (word)work->orders.count});
    ARRAY_PUSH(work->orders, order);
}

/* Yields whether any tile did not fit a half, having raised its scale until it will. */
static bool orders_run(level *world, batch *work)
{
    workspace_write(world->memory.space, BUFFER_TILE_ORDERS, 0, work->orders.count, work->orders.items);
    runner_batch(&world->run, KERNEL_ENCODE_TILES, KERNEL_COUNT, work->jobs.items, work->jobs.count,
                 (double)work->jobs.count);
    bool overflowed = false;
    EACH_JOB (job, work->jobs)
        if (job->peak)
            work->orders.items[job->id].scale = half_scale_for(job_peak(job)), overflowed = true;
    return overflowed;
}

static bool tile_is_sampled(const tile_state *tile, const layer *own)
{
    for (int i = 0; i < TILE_BLOCK_COUNT; i++)
        if (tile->blocks[i] != NONE && sheets_hold(&own->sheets, tile->blocks[i]))
            return true;
    return false;
}

static void layer_encode(level *world, batch *work)
{
    tile_table *table = &world->tiles;
    uint32_t style = world->layer->style;
    work->jobs.count = work->orders.count = 0;
    for (size_t i = 0; i < work->tiles.count; i++) {
        const tile_state *tile = &table->map.tiles.items[work->tiles.items[i]];
        if (style != LAYER_STATIC && !tile_is_sampled(tile, world->layer))
            continue;
        if (style != LAYER_STATIC)
            ARRAY_PUSH(work->styled[i], (uint32_t)(table->encoded.count + work->jobs.count));
        order_add(work, tile, CONTENT_LIGHT, style);
        for (word content = CONTENT_DIRECTION; content < COUNT_OF(EXTRAS) && style == LAYER_STATIC; content++)
            if (EXTRAS[content].output & table->outputs)
                order_add(work, tile, content, EXTRAS[content].layer);
    }
    workspace_reserve(world->memory.space, BUFFER_TILES, work->jobs.count * TILE_WORDS);
    if (orders_run(world, work))
        orders_run(world, work);
    size_t first = table->encoded.count;
    ARRAY_RESIZE(table->encoded, first + work->jobs.count);
    workspace_read(world->memory.space, BUFFER_TILES, 0, work->jobs.count * TILE_WORDS,
                   table->encoded.items + first);
}

/* What each block of a tile lacks before anything is discarded, going by the previews. */
static void spent_measure(const level *world, const tile_state *tile, float spent[TILE_BLOCK_COUNT])
{
    for (size_t index = 1; index < world->layers.count; index++) {
        const layer *own = world->layers.items[index];
        bool is_encoded = tile_is_sampled(tile, own);
        for (int i = 0; i < TILE_BLOCK_COUNT; i++) {
            if (tile->blocks[i] == NONE || sheets_hold(&own->sheets, tile->blocks[i]))
                continue;
            const block_light *block = &own->sheets.blocks.items[tile->blocks[i]];
            spent[i] += is_encoded ? block->peaks[TERM_DIRECT] : block_peak(block);
        }
    }
}

/* Discarded layers become NONE, and each style that the tile had and has no longer gets a blank. */
static void tile_discard(level *world, tile_state *tile, const index_array *styled)
{
    tile_table *table = &world->tiles;
    const bake_tile **layers = NEW(const bake_tile *, styled->count);
    bool *is_kept = NEW(bool, styled->count);
    for (size_t i = 0; i < styled->count; i++)
        layers[i] = &table->encoded.items[styled->items[i]];
    float spent[TILE_BLOCK_COUNT] = {0};
    spent_measure(world, tile, spent);
    discard_choose(layers, styled->count, spent, (1 - COARSEN_SHARE) * level_allowance(world), is_kept);

    index_array before = tile->styles;
    tile->styles = (index_array){0};
    for (size_t i = 0; i < styled->count; i++) {
        if (is_kept[i])
            ARRAY_PUSH(tile->styles, layers[i]->layer);
        else
            table->encoded.items[styled->items[i]].layer = NONE;
    }
    for (size_t i = 0; i < styled->count; i++)
        if (is_kept[i])
            coarsen_tile(&table->encoded.items[styled->items[i]],
                         COARSEN_SHARE * level_allowance(world) / (float)tile->styles.count);
    for (size_t old = 0, kept = 0; old < before.count; old++) {
        while (kept < tile->styles.count && tile->styles.items[kept] < before.items[old])
            kept++;
        if (kept == tile->styles.count || tile->styles.items[kept] != before.items[old])
            ARRAY_PUSH(table->encoded, (bake_tile){tile->page, before.items[old], tile->x, tile->y, 1, {0}});
    }
    ARRAY_FREE(before);
    free(is_kept);
    free((void *)layers);
}

static void batch_discard(level *world, batch *work, size_t first_encoded)
{
    tile_table *table = &world->tiles;
    for (size_t i = 0; i < work->tiles.count; i++) {
        tile_state *tile = &table->map.tiles.items[work->tiles.items[i]];
        if (work->styled[i].count || tile->styles.count)
            tile_discard(world, tile, &work->styled[i]);
        ARRAY_FREE(work->styled[i]);
    }
    for (size_t i = table->encoded.count; i-- > first_encoded;)
        if (table->encoded.items[i].layer == NONE)
            table->encoded.items[i] = table->encoded.items[--table->encoded.count];
}

bool encode_tiles(level *world)
{
    tile_table *table = &world->tiles;
    size_t most = MIN(runner_quota(&world->run, KERNEL_ENCODE_TILES), MOST_TILES_A_BATCH),
           first = table->encoded.count;
    batch work = {0};
    while (work.tiles.count < most && id_queue_count(&table->map.stale))
        ARRAY_PUSH(work.tiles, id_queue_pop(&table->map.stale));
    work.styled = NEW(index_array, work.tiles.count);
    EACH_LAYER (own, world) {
        layer_select(world, own);
        layer_encode(world, &work);
    }
    batch_discard(world, &work, first);

    free(work.styled);
    ARRAY_FREE(work.tiles);
    ARRAY_FREE(work.jobs);
    ARRAY_FREE(work.orders);
    return !id_queue_count(&table->map.stale);
}
