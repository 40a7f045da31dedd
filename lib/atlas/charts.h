/* Cuts a surface into charts, and lays each flat with little distortion and no overlap. */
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

/* No chart of several triangles is wider or taller than `longest`. The surface must be linked. */
chart_set charts_grow(const surface *shape, double longest);
void charts_free(chart_set *set);

/* How many of a chart's first triangles can stay, if parts that are apart in space are not to share texels,
 * as the two ends of a spiral ramp's turn would. */
uint32_t chart_clear_count(const surface *shape, const chart_set *set, chart grown);

static inline flat_point chart_corner(const chart_set *set, uint32_t corner)
{
    return set->flats[corner / 3].corner[corner % 3];
}
