/* Packs shapes onto as few and as small sheets as it can: charts into pieces, and pieces into pages. */
#pragma once

#include "atlas/board.h"

#define PACK_TURNS 4

/* A shape that any number of items may have. */
typedef struct pack_shape {
    stencil turns[PACK_TURNS]; /* each a quarter turn on from the last */
    uint32_t turn_count;
    uint64_t area; /* of the cells that it takes, with its share of the gaps */
} pack_shape;

typedef struct pack_item {
    uint32_t shape;
    uint64_t neighbourhood; /* items with close values are packed close together, where that costs little */

    /* The result. */
    uint32_t sheet, turn;
    board_spot spot;
} pack_item;

typedef struct pack_job {
    ARRAY(pack_shape) shapes;
    ARRAY(pack_item) items;
    uint32_t gap;            /* free cells between any two items */
    uint32_t side;           /* of the largest sheet; no shape is longer than this less `gap` */
    uint32_t grain;          /* sheets are multiples of this, and so is `side` */
    bool has_neighbourhoods; /* the items are charts, and a cell is a texel */

    ARRAY(layout_size) sheets; /* the result; each has `gap` to spare at its right and bottom */
} pack_job;

void pack_run(pack_job *job);
void pack_free(pack_job *job);
