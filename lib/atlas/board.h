/* A grid of cells on which shapes are placed without touching. Cells are the squares between texel centres
 * when charts are packed into a piece, and blocks when pieces are packed into a page. */
#pragma once

#include "atlas/layout.h"

typedef struct stencil_run {
    uint16_t x, y, length;
} stencil_run;

/* The cells that a shape takes. */
typedef struct stencil {
    layout_size size;
    ARRAY(stencil_run) runs; /* in the order in which to test them */
} stencil;

/* Takes the cells that are not zero, given row by row. */
stencil stencil_create(const uint8_t *cells, layout_size size);
stencil stencil_rectangle(layout_size size);
void stencil_free(stencil *shape);

typedef struct board board;

typedef struct board_spot {
    uint32_t x, y;
} board_spot;

board *board_create(layout_size size);
void board_destroy(board *grid);

/* Finds the topmost, then leftmost free spot, from the row `spot->y` on, at which the shape ends inside
 * `within`. If there is none, `spot->y` becomes the first row that was not tried. */
bool board_find(board *grid, const stencil *shape, layout_size within, board_spot *spot);
/* Takes the shape's cells, and those up to `gap` from them. */
void board_stamp(board *grid, const stencil *shape, board_spot spot, uint32_t gap);
/* Takes a rectangle; false if a part of it was taken before. */
bool board_claim(board *grid, layout_size size, board_spot spot);
