#include "atlas/chart_fit.h"

/* A chart is resized to a whole number of cells, which puts its edges on texel centres, if that takes a
 * factor between these. Otherwise it lies in the middle of its cells. */
#define MOST_SHRINK 0.95
#define MOST_STRETCH 1.1
/* A chart's widened bends take their texels from the rest of it, which keeps this share of the density on
 * each axis. */
#define LEAST_DENSITY 0.67
/* In texels: a narrower chart is a bead or a wire. It has no faces to keep apart, so it keeps its length. */
#define BEAD_WIDTH 0.25
/* A chart this many times as long as it is wide is trim. */
#define TRIM_ASPECT 4.0
/* In radians: trim gets a cell for each turn of its shading normal by this much, so that the top of
 * a moulding and its underside each have their own light. */
#define TURN_A_CELL 1.0
/* In texels: an edge that strays no further from a row or a column makes no stairs. */
#define LARGEST_STRAY 0.25
/* A texel of outline that makes stairs costs as much as this many texels of a chart's bounds. */
#define STAIR_COST 3.0

enum {
    /* The most cells that a chart gets on an axis for its turning alone. */
    MOST_TURN_CELLS = 4,
    /* A chart may be set square to any of this many of the longest edges of its outline. */
    GUIDE_EDGES = 4,
};

/* What decides how a chart is turned. */
typedef struct silhouette {
    flat_point_array hull;
    flat_point_array edges; /* of the outline, each from its start to its end */
    size_t guide_count;     /* the first edges, which are the longest */
} silhouette;

static void silhouette_add_edge(silhouette *seen, flat_point edge)
{
    ARRAY_PUSH(seen->edges, edge);
    flat_point *edges = seen->edges.items;
    size_t at = seen->edges.count - 1;
    seen->guide_count = MIN(seen->edges.count, GUIDE_EDGES);
    for (size_t before; at > 0; at = before) {
        before = MIN(at, GUIDE_EDGES) - 1;
        if (flat_dot(edges[before], edges[before]) >= flat_dot(edge, edge))
            break;
        edges[at] = edges[before];
    }
    edges[at] = edge;
}

static silhouette silhouette_of(const surface *shape, const chart_set *set, chart whole)
{
    silhouette seen = {0};
    flat_point_array corners = {0};
    for (uint32_t i = 0; i < whole.count; i++) {
        uint32_t triangle = set->triangles.items[whole.first + i];
        for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
            if (chart_edge_is_inner(shape, set, edge))
                continue;
            flat_point start = chart_corner(set, edge), end = chart_corner(set, corner_next(edge));
            ARRAY_PUSH(corners, start);
            silhouette_add_edge(&seen, flat_subtract(end, start));
        }
    }
    ARRAY_RESERVE(seen.hull, 2 * corners.count);
    seen.hull.count = flat_hull(corners.items, corners.count, seen.hull.items);
    ARRAY_FREE(corners);
    return seen;
}

static double silhouette_cost(const silhouette *seen, flat_point axis, double longest)
{
    flat_bounds bounds = flat_bounds_along(seen->hull.items, seen->hull.count, axis);
    if (flat_bounds_longer_side(bounds) > longest)
        return INFINITY;
    double stairs = 0;
    for (size_t i = 0; i < seen->edges.count; i++) {
        flat_point edge = flat_along(seen->edges.items[i], axis);
        double run = MAX(fabs(edge.x), fabs(edge.y)), stray = MIN(fabs(edge.x), fabs(edge.y));
        stairs += run * MIN(stray / LARGEST_STRAY, 1);
    }
    return (flat_span_length(bounds.x) + 1) * (flat_span_length(bounds.y) + 1) + STAIR_COST * stairs;
}

/* The axis of the tightest bounds, unless looser ones lay much more of the outline along the texels. */
static flat_point chart_axis(const surface *shape, const chart_set *set, chart whole, double longest)
{
    silhouette seen = silhouette_of(shape, set, whole);
    flat_point best = flat_tightest_axis(seen.hull.items, seen.hull.count, longest);
    double least = silhouette_cost(&seen, best, longest);
    for (size_t i = 0; i < seen.guide_count; i++) {
        flat_point edge = seen.edges.items[i];
        flat_point axis = flat_scale(edge, 1 / sqrt(flat_dot(edge, edge)));
        double cost = silhouette_cost(&seen, axis, longest);
        if (cost < least) {
            least = cost;
            best = axis;
        }
    }
    ARRAY_FREE(seen.hull);
    ARRAY_FREE(seen.edges);
    return best;
}

/* How fast something changes along each axis, times the triangle's flat area. It has these values at the
 * corners. */
static flat_point triangle_rates(const flat_triangle *flat, const vec3 *values)
{
    vec3 first = vec3_subtract(values[1], values[0]), second = vec3_subtract(values[2], values[0]);
    flat_point a = flat_subtract(flat->corner[1], flat->corner[0]);
    flat_point b = flat_subtract(flat->corner[2], flat->corner[0]);
    return (flat_point){
        vec3_length(vec3_subtract(vec3_scale(first, (float)b.y), vec3_scale(second, (float)a.y))) / 2,
        vec3_length(vec3_subtract(vec3_scale(second, (float)a.x), vec3_scale(first, (float)b.x))) / 2};
}

/* The same for the shading normal, in radians a texel. */
static flat_point triangle_turning(const surface *shape, const flat_triangle *flat, uint32_t triangle)
{
    return triangle_rates(flat, (vec3[]){surface_normal(shape, 3 * triangle),
                                         surface_normal(shape, 3 * triangle + 1),
                                         surface_normal(shape, 3 * triangle + 2)});
}

/* Maps one axis of a chart into a whole number of cells. */
typedef struct axis_fit {
    uint32_t cells;
    double extent; /* of the chart, in texels */
} axis_fit;

/* On this axis the chart is `length` texels long and, if it is trim, turns by `turn` radians. */
static axis_fit axis_fit_of(double length, double turn, uint32_t most_cells)
{
    double cells = round(length);
    if (cells < length * MOST_SHRINK - CHART_INSET)
        cells++;
    double least = CLAMP(round(turn / TURN_A_CELL), 1, MOST_TURN_CELLS);
    cells = MIN(MAX(cells, least), most_cells);
    double extent = cells - 2 * CHART_INSET;
    bool fills = cells <= least || extent <= length * MOST_STRETCH;
    return (axis_fit){(uint32_t)cells, fills ? extent : length};
}

/* Returns the size, in texels, at which most of a chart's surface would have its true density. That is less
 * than `size` if it is all bends. */
static flat_point chart_true_size(const surface *shape, const chart_set *set, chart fitted, flat_point size)
{
    flat_point pace = {0};
    for (uint32_t i = 0; i < fitted.count; i++) {
        size_t triangle = set->triangles.items[fitted.first + i];
        const flat_triangle *flat = &set->flats[triangle];
        pace = flat_add(pace, flat_scale(triangle_rates(flat, &shape->positions[3 * triangle]),
                                         shape->faces[triangle].area / flat_area(flat)));
    }
    pace = flat_scale(pace, 1 / chart_area(shape, set, fitted));
    return (flat_point){size.x * pace.x, size.y * pace.y};
}

/* Fits both axes of a chart whose bounds have this size, so that it gets about its true area. */
static void chart_fit_axes(const surface *shape, const chart_set *set, chart fitted, flat_point size,
                           uint32_t most_cells, axis_fit fits[2])
{
    const uint32_t *triangles = set->triangles.items + fitted.first;
    double area = 0;
    for (uint32_t i = 0; i < fitted.count; i++)
        area += flat_area(&set->flats[triangles[i]]);
    double scale = sqrt(chart_area(shape, set, fitted) / area);
    flat_point even = flat_scale(size, scale);
    flat_point truth = scale < MOST_SHRINK ? chart_true_size(shape, set, fitted, size) : even;
    double width = MIN(truth.x, truth.y);
    bool is_trim = width < MOST_TURN_CELLS && MAX(truth.x, truth.y) >= TRIM_ASPECT * width;
    flat_point turning = {0};
    for (uint32_t i = 0; i < fitted.count && is_trim; i++)
        turning = flat_add(turning, triangle_turning(shape, &set->flats[triangles[i]], triangles[i]));
    flat_point wanted = {MAX(even.x, LEAST_DENSITY * truth.x), MAX(even.y, LEAST_DENSITY * truth.y)};
    if (width < BEAD_WIDTH)
        wanted = truth;
    uint32_t most = fitted.is_enclosed ? 1 : most_cells;
    fits[0] = axis_fit_of(wanted.x, truth.x == width ? turning.x / size.y : 0, most);
    fits[1] = axis_fit_of(wanted.y, truth.y == width ? turning.y / size.x : 0, most);
}

static double axis_fit_apply(axis_fit fit, flat_span span, double place)
{
    return (fit.cells - fit.extent) / 2 + (place - span.low) * fit.extent / flat_span_length(span);
}

layout_size chart_fit(const surface *shape, chart_set *set, chart fitted, uint32_t most_cells)
{
    const uint32_t *triangles = set->triangles.items + fitted.first;
    flat_point axis = chart_axis(shape, set, fitted, most_cells);
    flat_bounds bounds = flat_bounds_empty();
    for (uint32_t i = 0; i < fitted.count; i++) {
        flat_triangle *flat = &set->flats[triangles[i]];
        for (int j = 0; j < 3; j++)
            flat->corner[j] = flat_along(flat->corner[j], axis);
        bounds = flat_bounds_with(bounds, flat);
    }
    axis_fit fits[2];
    chart_fit_axes(shape, set, fitted, (flat_point){flat_span_length(bounds.x), flat_span_length(bounds.y)},
                   most_cells, fits);
    for (uint32_t i = 0; i < fitted.count; i++)
        for (int j = 0; j < 3; j++) {
            flat_point *corner = &set->flats[triangles[i]].corner[j];
            *corner = (flat_point){axis_fit_apply(fits[0], bounds.x, corner->x),
                                   axis_fit_apply(fits[1], bounds.y, corner->y)};
        }
    return (layout_size){fits[0].cells, fits[1].cells};
}
