/* Where the texels of a tile are in the world, for dynamic lights. */
#pragma once

#include "compositor.h"

#define LENGTH_LIMIT 1e9F /* keeps a cube within a float's range */

/* An object's rectangle is made of whole patches, so a patch is small in the world too. */
enum {
    PATCH_SIDE = 8,
    PATCH_TEXELS = PATCH_SIDE * PATCH_SIDE,
    PATCHES_ACROSS = LUMEL_TILE_SIDE / PATCH_SIDE,
    TILE_PATCHES = PATCHES_ACROSS * PATCHES_ACROSS,
};

/* Empty if `low` is above `high`. */
typedef struct site_bounds {
    float low[3], high[3];
} site_bounds;

/* By axis and then by texel, which suits vector code. A texel with no triangle has a zero normal. */
typedef struct site_patch {
    float position[3][PATCH_TEXELS], normal[3][PATCH_TEXELS];
    uint8_t nearness[PATCH_TEXELS]; /* of its triangle to its centre; 0 with none */
} site_patch;

struct tile_sites {
    site_bounds bounds, patch_bounds[TILE_PATCHES];
    bool has_moved; /* the bounds are out of date, and the tile is stale */
    site_patch patches[TILE_PATCHES];
};

void lumel_sites_measure(tile_sites *sites);
