/* Finds the point of the surface that each texel of an unwrap stands for. */
#pragma once

#include "atlas/layout.h"

#define RASTER_EMPTY UINT32_MAX

/* Coverage is conservative: a texel has a triangle if bilinear filtering anywhere on that triangle can read
 * it. */
typedef struct raster_texel {
    uint32_t triangle; /* that holds the texel's centre, else the nearest; or RASTER_EMPTY */
    /* Weights of the triangle's second and third corners at its point nearest to the centre. That point may
     * lie on an edge. Triangles without area in space own no texel. */
    float u, v;
    bool holds_centre;
} raster_texel;

/* Fills width * height texels of one piece, row by row. */
void raster_piece(const layout_unwrap *unwrap, const scene_mesh *mesh, uint32_t piece, raster_texel *texels);

/* A texel that lies on a narrow bevel is read mostly from the wide face beside it, whose light differs. This
 * is raster_piece(), but gives each such texel the nearest point of that face, and leaves `holds_centre`. */
void raster_piece_off_bevels(const layout_unwrap *unwrap, const scene_mesh *mesh, uint32_t piece,
                             raster_texel *texels);
