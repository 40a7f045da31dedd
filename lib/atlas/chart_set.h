/* The charts of one surface, each laid flat in its own plane. */
#pragma once

#include "atlas/flat.h"
#include "atlas/surface.h"

/* Work on this many charts repays handing it to another thread. */
#define CHARTS_PER_TASK 32

typedef struct chart {
    uint32_t first, count; /* in the set's `triangles` */
    bool is_enclosed;      /* by its own mesh, so that it is never seen */
} chart;

typedef ARRAY(chart) chart_array;

typedef struct chart_set {
    chart_array charts;
    index_array triangles; /* chart by chart; degenerate ones are left out */
    uint32_t *owners;      /* by triangle: its chart, or SURFACE_NONE */
    flat_triangle *flats;  /* by triangle, in its chart's own plane */
} chart_set;

static inline flat_point chart_corner(const chart_set *set, uint32_t corner)
{
    return set->flats[corner / 3].corner[corner % 3];
}

/* Whether the chart goes on beyond the whole of an edge, without a slit. */
static inline bool chart_edge_is_inner(const surface *shape, const chart_set *set, uint32_t edge)
{
    uint32_t twin = surface_twin(shape, edge);
    return twin != SURFACE_NONE && set->owners[twin / 3] == set->owners[edge / 3] &&
           flat_equal(chart_corner(set, edge), chart_corner(set, corner_next(twin))) &&
           flat_equal(chart_corner(set, corner_next(edge)), chart_corner(set, twin));
}

/* On the surface, in texels. */
static inline double chart_area(const surface *shape, const chart_set *set, chart measured)
{
    double area = 0;
    for (uint32_t i = 0; i < measured.count; i++)
        area += shape->faces[set->triangles.items[measured.first + i]].area;
    return area;
}
