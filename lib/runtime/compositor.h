/* What is behind a lumel_compositor. Names with linkage carry the prefix too, as a game links these files. */
#pragma once

#include "blend.h"
#include "layers.h"

typedef struct style_state {
    float level;
    uint8_t *steps; /* of its loop */
    size_t step_count;
    float value;      /* in the last frame */
    bool has_changed; /* from the frame before that */
} style_state;

typedef struct tile_sites tile_sites;

typedef struct tile_state {
    layer_stack stack;
    uint16_t *halves; /* of the last frame; NULL if the tile never had light or triangles */
    float scale;
    tile_sites *sites; /* NULL without triangles */
} tile_state;

typedef struct page_state {
    uint32_t width, height;
    uint32_t columns, tile_count;
    tile_state *tiles;
} page_state;

typedef struct grid_state {
    uint32_t probe_count;
    layer_stack *blocks;
    float *sh; /* of the last frame */
} grid_state;

typedef struct light_state {
    uint32_t id;
    lumel_dynamic_light light;
} light_state;

struct lumel_compositor {
    style_state styles[LUMEL_STYLE_LIMIT];
    lumel_combine combine;
    bool is_all_stale;
    blend_function *blend;

    page_state *pages;
    grid_state *grids;
    light_state *lights; /* in order of id, for the same reason as layers */
    size_t page_count, grid_count, light_count;

    /* Room for a frame, so that making one allocates nothing. */
    lumel_tile *changed_tiles;
    size_t tile_room;
    uint32_t *changed_grids;
    blend_source sources[LUMEL_STYLE_LIMIT];
    float glow[BLEND_VALUES];
};

static inline bool stack_needs_compositing(const layer_stack *stack, const lumel_compositor *compositor)
{
    bool is_due = stack->is_stale || compositor->is_all_stale;
    for (uint32_t i = 0; i < stack->count && !is_due; i++)
        is_due = compositor->styles[stack->layers[i].style].has_changed;
    return is_due;
}

/* Of a tile that starts at `start`, on a page of `size`. */
static inline uint32_t tile_extent(uint32_t start, uint32_t size)
{
    return size - start < LUMEL_TILE_SIDE ? size - start : LUMEL_TILE_SIDE;
}

/* The tile that holds a texel, with memory for its result. NULL if it is off the pages, or memory ran out. */
tile_state *lumel_tiles_open(lumel_compositor *compositor, uint32_t page, uint32_t x, uint32_t y);
/* Yields how many it put into `changed_grids`. */
size_t lumel_grids_composite(lumel_compositor *compositor);

/* Writes the dynamic lights' irradiance on a tile into `glow`. False if none is near enough. */
bool lumel_glow_gather(lumel_compositor *compositor, tile_sites *sites);
