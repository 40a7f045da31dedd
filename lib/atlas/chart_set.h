/* The charts of one surface, each laid flat in its own plane. */
#pragma once

#include "atlas/flat.h"
#include "atlas/surface.h"

typedef struct chart {
    uint32_t first, count; /* in the set's `triangles` */
} chart;

typedef struct chart_set {
    ARRAY(chart) charts;
    index_array triangles; /* chart by chart; degenerate ones are left out */
    uint32_t *owners;      /* by triangle: its chart, or SURFACE_NONE */
    flat_triangle *flats;  /* by triangle, in its chart's own plane */
} chart_set;

static inline flat_point chart_corner(const chart_set *set, uint32_t corner)
{
    return set->flats[corner / 3].corner[corner % 3];
}
