/* Divides a surface into shells, which hang together by their corners, and its double-sided triangles into
 * sheets, which hang together by edges that are no creases. A sheet's back gets texels whole or not at all.
 */
#pragma once

#include "atlas/surface.h"

/* What a triangle's material makes of it. */
enum {
    SIDES_DOUBLE = 1,
    SIDES_SEE_THROUGH = 2,
};

typedef struct sheet {
    uint32_t first, count; /* in the set's `triangles` */
    float area;
} sheet;

typedef struct sheet_set {
    ARRAY(sheet) sheets;
    index_array triangles; /* sheet by sheet */
    uint32_t *owners;      /* by triangle: its sheet, or SURFACE_NONE */
    uint32_t *shells;      /* by triangle: the surface's point that stands for its shell */
    bool *is_solid;        /* by shell: it is closed, opaque and wound outwards */
} sheet_set;

/* `sides` has SIDES_ flags for each triangle. The surface needs no links. */
sheet_set sheets_find(const surface *shape, const uint8_t *sides);
void sheets_free(sheet_set *set);

/* A union-find forest, in which each item starts as its own root. The caller frees it. */
uint32_t *forest_create(size_t count);
uint32_t forest_root(uint32_t *parents, uint32_t item);
void forest_join(uint32_t *parents, uint32_t item, uint32_t other);
