#include "bake/output/tiles.h"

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

/* Returns NONE off the pages. */
static uint32_t map_find(const tile_map *map, uint32_t page, uint32_t x, uint32_t y)
{
    const tile_page *found = page < map->pages.count ? &map->pages.items[page] : NULL;
    return found && x < found->wide && y < found->high ? found->first + y * found->wide + x : NONE;
}

static void blocks_enter(tile_table *table, const instance *item, const layout_object *placed)
{
    for (uint32_t i = 0; i < item->blocks.count; i++) {
        const shape_block *block = &item->geometry->blocks.items[i];
        const layout_place *place = &placed->places[block->piece];
        uint32_t x = place->x / BLOCK_SIDE + block->record.x, y = place->y / BLOCK_SIDE + block->record.y;
        uint32_t tile = map_find(&table->map, place->page, x / TILE_BLOCKS, y / TILE_BLOCKS);
        table->block_tiles.items[item->blocks.first + i] = tile;
        if (tile != NONE)
            table->map.tiles.items[tile].blocks[y % TILE_BLOCKS * TILE_BLOCKS + x % TILE_BLOCKS] =
                item->blocks.first + i;
    }
}

static void map_rebuild(tile_table *table)
{
    const device_scene *resident = table->scene;
    tile_map before = table->map;
    table->map = map_make(resident->layout);
    ARRAY_RESIZE(table->block_tiles, resident->instances.blocks.count);
    for (size_t slot = 0; slot < resident->layout->objects.count; slot++)
        blocks_enter(table, &resident->instances.slots.items[slot], resident->layout->objects.items[slot]);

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

void tiles_touch_all(tile_table *table)
{
    for (uint32_t tile = 0; tile < table->map.tiles.count; tile++)
        id_queue_push(&table->map.stale, tile);
}

void tiles_follow(tile_table *table, const scene_change *change)
{
    const device_scene *resident = table->scene;
    if (change->layout_changed || change->blocks_moved)
        map_rebuild(table);
    if (resident->settings->outputs & ~table->outputs)
        tiles_touch_all(table);
    table->outputs = resident->settings->outputs;
    for (size_t i = 0; i < change->instances.count; i++) {
        instance_change changed = change->instances.items[i];
        range blocks = device_scene_instance(resident, changed.slot)->blocks;
        for (uint32_t id = blocks.first; id < range_end(blocks) && changed.event != INSTANCE_REPAINTED; id++)
            if (table->block_tiles.items[id] != NONE)
                id_queue_push(&table->map.stale, table->block_tiles.items[id]);
    }
}

void tiles_free(tile_table *table)
{
    map_free(&table->map);
    ARRAY_FREE(table->block_tiles);
    ARRAY_FREE(table->encoded);
}

void tiles_touch(tile_table *table, uint32_t block)
{
    const device_scene *resident = table->scene;
    if (!device_scene_block(resident, block)->texel_count)
        return;
    const instance *item = device_scene_instance(resident, device_scene_block(resident, block)->instance);
    const block_record *own = &item->geometry->blocks.items[block - item->blocks.first].record;
    for (int y = own->y ? -1 : 0; y <= (own->y + 1 < own->blocks_high); y++) {
        for (int x = own->x ? -1 : 0; x <= (own->x + 1 < own->blocks_wide); x++) {
            uint32_t other = block + (uint32_t)(y * (int)own->blocks_wide + x);
            uint32_t tile = table->block_tiles.items[other];
            block_coverage coverage = table->texels->coverage.items[other];
            bool shows_others = device_scene_block(resident, other)->texel_count < LANES || coverage.buried ||
                                coverage.has_rivals;
            if (tile != NONE && (other == block || shows_others))
                id_queue_push(&table->map.stale, tile);
        }
    }
}

void tiles_touch_style(tile_table *table, uint32_t style)
{
    tile_map *map = &table->map;
    for (uint32_t tile = 0; tile < map->tiles.count; tile++)
        for (size_t i = 0; i < map->tiles.items[tile].styles.count; i++)
            if (map->tiles.items[tile].styles.items[i] == style)
                id_queue_push(&map->stale, tile);
}
