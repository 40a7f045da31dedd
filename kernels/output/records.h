/* What leaves the device: tiles of the light map, and saved samples. */
#pragma once

#include "kernels/integrator/records.h"

/* A tile has this many blocks a side. */
#define TILE_BLOCKS 4
#define TILE_BLOCK_COUNT (TILE_BLOCKS * TILE_BLOCKS)
#define TILE_LANES (TILE_BLOCK_COUNT * LANES)
/* The kernel writes tiles in the layout of a bake_tile: a header, and four halves for each texel. */
#define TILE_HEADER_WORDS 5
#define TILE_WORDS (TILE_HEADER_WORDS + 2 * TILE_LANES)
#define LARGEST_HALF 65504.0F

/* After the light itself, these are in the order of the layers from LAYER_DIRECTIONAL on. */
enum {
    CONTENT_LIGHT,
    CONTENT_DIRECTION,
    CONTENT_OPENNESS,
    CONTENT_VISIBILITY
};

/* Encodes one tile into `tiles`, at the job's index. */
typedef struct tile_job {
    word blocks[TILE_BLOCK_COUNT]; /* row by row; NONE where there is none */
    word content;
    word header[TILE_HEADER_WORDS - 1]; /* the tile's page, layer, x and y */
    float scale;                        /* the light is divided by this, which ends the header */
    struct {
        word rays;
        word overflow_bits; /* the bits of a float: the tile's peak if it does not fit a half; else 0 */
    } result;
} tile_job;

/* A texel's samples are saved in rows of four floats. The last three rows are for the optional outputs. */
enum {
    SAVED_DIRECT,
    SAVED_BOUNCE,
    SAVED_DIRECT_MOMENT,
    SAVED_BOUNCE_MOMENT, /* and the openness */
    SAVED_VISIBILITY,
    SAVED_ROWS
};
#define SAVED_FLOATS(has_extras) (4 * ((has_extras) ? SAVED_ROWS : SAVED_DIRECT_MOMENT))

/* Copies a block's samples to or from `saved_samples`, at the job's index. */
typedef struct transfer_job {
    word block;
    word has_direct, has_bounce;
    word path_count; /* of each texel, when the bounce is restored; 0 if its history has been */
    struct {
        word rays;
    } result;
} transfer_job;

typedef struct grid_record {
    probe_lattice lattice;
    word first_probe; /* in `grid_light` and `grid_visibility` */
} grid_record;

/* Gives a block's texels their indirect light from the probes. */
typedef struct look_up_job {
    word block;
    word grid_count;
    struct {
        word rays;
    } result;
} look_up_job;
