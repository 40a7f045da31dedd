/* Which blocks make up each tile of the pages, and which tiles have changed. */
#pragma once

#include "bake/edit.h"
#include "scene/result.h"

typedef struct tile_state {
    uint32_t page, x, y;
    word blocks[TILE_BLOCKS * TILE_BLOCKS]; /* or NONE */
    index_array styles;                     /* that it kept when it was last encoded, the static one apart */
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
    tile_map map;
    index_array block_tiles;
    uint32_t outputs;
    float allowance;
    ARRAY(bake_tile) encoded; /* for the next update */
} tile_table;

void tiles_update(level *world, bool blocks_moved);
void tiles_free(tile_table *tiles);

/* Notes that a block's light has changed, and with it the padding that its neighbours take from it. */
void tiles_touch(level *world, uint32_t block);
/* Likewise for every tile that has kept a style. */
void tiles_touch_style(level *world, uint32_t style);
