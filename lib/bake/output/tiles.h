/* Which blocks make up each tile of the pages, and which tiles have changed. */
#pragma once

#include "bake/film/texels.h"
#include "scene/result.h"

typedef struct tile_state {
    uint32_t page, x, y;
    word blocks[TILE_BLOCK_COUNT]; /* row by row; NONE where there is none */
    float scale;                   /* of its static light when it was last encoded, or 0 */
    index_array styles;            /* those that it kept when it was last encoded, besides the static one */
} tile_state;

typedef struct tile_page {
    uint32_t first, wide, high; /* in tiles */
} tile_page;

typedef struct tile_map {
    ARRAY(tile_page) pages;
    ARRAY(tile_state) tiles; /* page by page, row by row */
    id_queue stale;
} tile_map;

typedef struct tile_table {
    const device_scene *scene;
    const texel_table *texels;
    tile_map map;
    index_array block_tiles;
    uint32_t outputs;
    ARRAY(bake_tile) encoded; /* for the next update */
} tile_table;

void tiles_follow(tile_table *table, const scene_change *change);
void tiles_free(tile_table *table);

/* Notes that a block's light has changed, and with it the padding that its neighbours take from it. */
void tiles_touch(tile_table *table, uint32_t block);
void tiles_touch_all(tile_table *table);
/* Notes the same for every tile that has kept a style. */
void tiles_touch_style(tile_table *table, uint32_t style);
