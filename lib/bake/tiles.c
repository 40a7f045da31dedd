#include "bake/level.h"

#include <stddef.h>
#include <string.h>

#define MOST_TILES_A_BATCH 2048

_Static_assert(sizeof(bake_tile) == TILE_WORDS * sizeof(word) &&
                   offsetof(bake_tile, halves) == TILE_HEADER_WORDS * sizeof(word),
               "the device writes tiles in their final layout");
_Static_assert((int)TEXEL_VALID == STATE_VALID && TILE_SIDE == TILE_BLOCKS * BLOCK_SIDE, "one numbering");

static const struct {
    uint32_t output, layer;
} CONTENTS[] = {
    [CONTENT_LIGHT] = {0, LAYER_STATIC},
    [CONTENT_DIRECTION] = {OUTPUT_DIRECTIONAL, LAYER_DIRECTIONAL},
    [CONTENT_OPENNESS] = {OUTPUT_AO, LAYER_AO},
    [CONTENT_VISIBILITY] = {OUTPUT_SHADOWMASK, LAYER_SHADOWMASK},
};

static void map_free(tile_map *map)
{
    ARRAY_FREE(map->pages);
    ARRAY_FREE(map->tiles);
    id_queue_free(&map->stale);
}

static tile_map map_make(const layout *places)
{
    tile_map map = {0};
    for (uint32_t page = 0; page < places->pages.count; page++) {
        layout_size size = places->pages.items[page].size;
        uint32_t wide = (size.width + TILE_SIDE - 1) / TILE_SIDE,
                 high = (size.height + TILE_SIDE - 1) / TILE_SIDE;
        ARRAY_PUSH(map.pages, (tile_page){(uint32_t)map.tiles.count, wide, high});
        for (uint32_t i = 0; i < wide * high; i++) {
            tile_state tile = {page, i % wide, i / wide, {0}};
            memset(tile.blocks, 0xff, sizeof tile.blocks);
            ARRAY_PUSH(map.tiles, tile);
        }
    }
    return map;
}

/* NONE off the pages. */
static uint32_t map_find(const tile_map *map, uint32_t page, uint32_t x, uint32_t y)
{
    const tile_page *found = page < map->pages.count ? &map->pages.items[page] : NULL;
    return found && x < found->wide && y < found->high ? found->first + y * found->wide + x : NONE;
}

static void blocks_enter(tile_table *table, const instance *item, const layout_object *placed)
{
    for (uint32_t i = 0; i < item->blocks.count; i++) {
        const shape_block *block = &item->form->blocks.items[i];
        const layout_place *place = &placed->places[block->piece];
        uint32_t x = place->x / BLOCK_SIDE + block->record.x, y = place->y / BLOCK_SIDE + block->record.y;
        uint32_t tile = map_find(&table->map, place->page, x / TILE_BLOCKS, y / TILE_BLOCKS);
        table->block_tiles.items[item->blocks.first + i] = tile;
        if (tile != NONE)
            table->map.tiles.items[tile].blocks[y % TILE_BLOCKS * TILE_BLOCKS + x % TILE_BLOCKS] =
                item->blocks.first + i;
    }
}

static void map_rebuild(level *world)
{
    tile_table *table = &world->tiles;
    tile_map before = table->map;
    table->map = map_make(world->layout);
    ARRAY_RESIZE(table->block_tiles, world->instances.blocks.count);
    for (size_t slot = 0; slot < world->layout->objects.count; slot++)
        blocks_enter(table, &world->instances.slots.items[slot], world->layout->objects.items[slot]);

    for (uint32_t i = 0; i < table->map.tiles.count; i++) {
        const tile_state *tile = &table->map.tiles.items[i];
        uint32_t old = map_find(&before, tile->page, tile->x, tile->y);
        if (old == NONE || id_queue_has(&before.stale, old) ||
            memcmp(tile->blocks, before.tiles.items[old].blocks, sizeof tile->blocks) != 0)
            id_queue_push(&table->map.stale, i);
    }
    map_free(&before);
}

void tiles_update(level *world, bool blocks_moved)
{
    tile_table *table = &world->tiles;
    if (blocks_moved)
        map_rebuild(world);
    for (uint32_t i = 0; i < table->map.tiles.count && (world->settings->outputs & ~table->outputs); i++)
        id_queue_push(&table->map.stale, i);
    table->outputs = world->settings->outputs;
    EACH_JOB (job, world->change.surveyed.jobs)
        if (table->block_tiles.items[job->id] != NONE)
            id_queue_push(&table->map.stale, table->block_tiles.items[job->id]);
}

void tiles_free(tile_table *tiles)
{
    map_free(&tiles->map);
    ARRAY_FREE(tiles->block_tiles);
    ARRAY_FREE(tiles->encoded);
}

void tiles_touch(level *world, uint32_t block)
{
    const instance *item = &world->instances.slots.items[world->instances.blocks.items[block].instance];
    const block_record *own = &item->form->blocks.items[block - item->blocks.first].record;
    for (int y = own->y ? -1 : 0; y <= (own->y + 1 < own->blocks_high); y++) {
        for (int x = own->x ? -1 : 0; x <= (own->x + 1 < own->blocks_wide); x++) {
            uint32_t other = block + (uint32_t)(y * (int)own->blocks_wide + x);
            uint32_t tile = world->tiles.block_tiles.items[other];
            const block_state *state = &world->instances.blocks.items[other];
            if (tile != NONE && (other == block || state->texel_count < LANES || state->buried_count))
                id_queue_push(&world->tiles.map.stale, tile);
        }
    }
}

typedef struct batch {
    job_array jobs;
    ARRAY(tile_order) orders;
} batch;

/* Orders every layer of a tile, and makes room for them in `encoded`. */
static void batch_add(batch *work, tile_table *table, const tile_state *tile)
{
    for (word content = 0; content < COUNT_OF(CONTENTS); content++) {
        if (CONTENTS[content].output & ~table->outputs)
            continue;
        tile_order order = {.content = content, .scale = 1};
        memcpy(order.blocks, tile->blocks, sizeof order.blocks);
        memcpy(order.header, (word[]){tile->page, CONTENTS[content].layer, tile->x, tile->y},
               sizeof order.header);
        ARRAY_PUSH(work->jobs, (job_record){.id = (word)work->orders.count});
        ARRAY_PUSH(work->orders, order);
    }
}

/* Yields whether any tile did not fit a half, having raised its scale until it will. */
static bool batch_run(level *world, batch *work)
{
    workspace_write(world->memory.space, BUFFER_TILE_ORDERS, 0, work->orders.count, work->orders.items);
    runner_batch(&world->run, KERNEL_ENCODE_TILES, KERNEL_COUNT, work->jobs.items, work->jobs.count,
                 (double)work->jobs.count);
    bool overflowed = false;
    EACH_JOB (job, work->jobs) {
        float largest;
        memcpy(&largest, &job->found, sizeof largest);
        if (job->found)
            work->orders.items[job->id].scale = ldexpf(2, ilogbf(largest / LARGEST_HALF)), overflowed = true;
    }
    return overflowed;
}

bool tiles_encode(level *world)
{
    tile_table *table = &world->tiles;
    size_t most = MIN(runner_quota(&world->run, KERNEL_ENCODE_TILES), MOST_TILES_A_BATCH);
    batch work = {0};
    while (work.jobs.count < most && id_queue_count(&table->map.stale))
        batch_add(&work, table, &table->map.tiles.items[id_queue_pop(&table->map.stale)]);

    workspace_reserve(world->memory.space, BUFFER_TILES, work.jobs.count * TILE_WORDS);
    if (batch_run(world, &work))
        batch_run(world, &work);
    ARRAY_RESERVE(table->encoded, table->encoded.count + work.jobs.count);
    workspace_read(world->memory.space, BUFFER_TILES, 0, work.jobs.count * TILE_WORDS,
                   table->encoded.items + table->encoded.count);
    table->encoded.count += work.jobs.count;
    ARRAY_FREE(work.jobs);
    ARRAY_FREE(work.orders);
    return !id_queue_count(&table->map.stale);
}
