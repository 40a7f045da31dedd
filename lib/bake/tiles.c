#include "bake/level.h"

#include <string.h>

static void map_free(tile_map *map)
{
    for (size_t i = 0; i < map->tiles.count; i++)
        ARRAY_FREE(map->tiles.items[i].styles);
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
            tile_state tile = {.page = page, .x = i % wide, .y = i / wide};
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
        tile_state *tile = &table->map.tiles.items[i];
        uint32_t old = map_find(&before, tile->page, tile->x, tile->y);
        if (old != NONE)
            tile->styles = before.tiles.items[old].styles, before.tiles.items[old].styles = (index_array){0};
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
    bool reweighs = level_allowance(world) != table->allowance && world->layers.count > 1;
    for (uint32_t i = 0;
         i < table->map.tiles.count && (reweighs || (world->settings->outputs & ~table->outputs)); i++)
        id_queue_push(&table->map.stale, i);
    for (uint32_t block = 0; block < world->instances.blocks.count && reweighs; block++)
        id_queue_push(&world->reweighed, block);
    EACH_LAYER (own, world)
        for (size_t slot = 0; slot < own->probes.grids.count && reweighs; slot++)
            own->probes.grids.items[slot].is_shown = false;
    table->allowance = level_allowance(world);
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

void tiles_touch_style(level *world, uint32_t style)
{
    tile_map *map = &world->tiles.map;
    for (uint32_t tile = 0; tile < map->tiles.count; tile++)
        for (size_t i = 0; i < map->tiles.items[tile].styles.count; i++)
            if (map->tiles.items[tile].styles.items[i] == style)
                id_queue_push(&map->stale, tile);
}
