/* What a bake yields: tiles, probes and progress. Plain data, shared by the baker, the stream and the
 * clients. */
#pragma once

#include "runtime/probe_visibility.h"
#include "scene/items.h"

#define TILE_SIDE 32
#define TILE_CHANNELS 4
#define TILE_HALVES (TILE_SIDE * TILE_SIDE * TILE_CHANNELS)

/* Layers below LAYER_DIRECTIONAL are styles. A styled tile has alpha 0, and one that is discarded is all
 * zero. */
enum {
    LAYER_STATIC = 0, /* RGB irradiance; alpha is a texel_state over 4 */
    LAYER_DIRECTIONAL =
        0x1000,       /* RGB: the mean direction towards the light, weighed by irradiance; world axes */
    LAYER_AO,         /* R, G and B: the open share of the cosine-weighted hemisphere */
    LAYER_SHADOWMASK, /* RGBA: the visible share of the lights that were given each channel */
};

typedef enum texel_state {
    TEXEL_UNUSED,
    TEXEL_PADDING,
    TEXEL_BURIED,
    TEXEL_MOVED, /* buried, and sampled at the nearest open place */
    TEXEL_VALID,
} texel_state;

/* A tile that was never sent is all zero. Texels past the edge of the page are zero. */
typedef struct bake_tile {
    uint32_t page, layer;
    uint32_t x, y;                /* in tiles */
    float scale;                  /* multiplies R, G and B; a power of two, 1 unless a value exceeds 65504 */
    uint16_t halves[TILE_HALVES]; /* RGBA, first row on top */
} bake_tile;

#define PROBE_FLOATS 27

typedef struct bake_probe {
    float sh[PROBE_FLOATS]; /* 3 * coefficient + channel */
    uint32_t valid;         /* 0: buried and filled from its neighbours, or outside the range that is baked */
} bake_probe;

/* Consecutive probes of one grid. A probe that was never sent is all zero. */
typedef struct bake_probe_run {
    const scene_grid *grid;
    uint32_t start, count;
    const bake_probe *probes;
    uint32_t style;                     /* only style 0 says which probes are valid */
    const probe_visibility *visibility; /* a run has either this or `probes` */
} bake_probe_run;

/* What an editor is looking at. */
typedef struct bake_camera {
    vec3 position, direction;
    float field; /* the full angle of a cone that holds the view */
} bake_camera;

typedef struct bake_progress {
    uint64_t version;     /* of the scene that the light is for */
    bake_quality quality; /* that all of its light has reached */
    float fraction;       /* of the way to the next quality: an estimate, for progress bars */
    uint64_t rays;        /* traced since the baker took this version */
    uint64_t total_rays;
    uint64_t largest_launch;               /* the most rays that any one launch of a kernel has traced */
    double seconds;                        /* spent on this version */
    uint32_t pieces_taken, pieces_ignored; /* of all the samples that the baker has been given to import */
} bake_progress;
