#include "atlas/flat.h"

#include "base/memory.h"

enum {
    /* A hull with more edges is nearly round, and trying some of them is enough. */
    MOST_AXES_TRIED = 128,
    /* So few points are sorted faster by insertion. */
    MOST_INSERTED = 48,
};

box flat_box(const flat_triangle *triangle)
{
    flat_bounds bounds = flat_bounds_with(flat_bounds_empty(), triangle);
    return (box){vec3_make((float)bounds.x.low, (float)bounds.y.low, 0),
                 vec3_make((float)bounds.x.high, (float)bounds.y.high, 0)};
}

flat_span flat_slice(const flat_triangle *triangle, double top, double bottom)
{
    flat_span span = flat_span_empty();
    for (int i = 0; i < 3; i++) {
        flat_point a = triangle->corner[i];
        flat_point b = triangle->corner[(i + 1) % 3];
        if (a.y >= top && a.y <= bottom)
            span = flat_span_include(span, a.x);
        if ((a.y < top) != (b.y < top))
            span = flat_span_include(span, flat_mix(a, b, (top - a.y) / (b.y - a.y)).x);
        if ((a.y > bottom) != (b.y > bottom))
            span = flat_span_include(span, flat_mix(a, b, (bottom - a.y) / (b.y - a.y)).x);
    }
    return span;
}

/* Whether one of the triangle's edges has all of `other` outside it. */
static bool flat_separates(const flat_triangle *triangle, const flat_triangle *other, double tolerance)
{
    double winding = flat_area(triangle) < 0 ? -1 : 1;
    for (int i = 0; i < 3; i++) {
        flat_point start = triangle->corner[i];
        flat_point edge = flat_scale(flat_subtract(triangle->corner[(i + 1) % 3], start), winding);
        double depth = 0;
        for (int j = 0; j < 3; j++) {
            double inside = flat_cross(edge, flat_subtract(other->corner[j], start));
            depth = MAX(depth, inside);
        }
        if (depth * depth <= tolerance * tolerance * flat_dot(edge, edge))
            return true;
    }
    return false;
}

bool flat_overlap(const flat_triangle *a, const flat_triangle *b, double tolerance)
{
    return !flat_separates(a, b, tolerance) && !flat_separates(b, a, tolerance);
}

static bool flat_precedes(flat_point a, flat_point b)
{
    return a.x != b.x ? a.x < b.x : a.y < b.y;
}

static int flat_compare(const void *a, const void *b)
{
    const flat_point *first = a;
    const flat_point *second = b;
    return flat_precedes(*second, *first) - flat_precedes(*first, *second);
}

static void flat_sort(flat_point *points, size_t count)
{
    if (count > MOST_INSERTED) {
        qsort(points, count, sizeof *points, flat_compare);
        return;
    }
    for (size_t sorted = 1; sorted < count; sorted++) {
        flat_point next = points[sorted];
        size_t at = sorted;
        for (; at > 0 && flat_precedes(next, points[at - 1]); at--)
            points[at] = points[at - 1];
        points[at] = next;
    }
}

/* Andrew's monotone chain. */
size_t flat_hull(flat_point *points, size_t count, flat_point *hull)
{
    flat_sort(points, count);
    size_t size = 0;
    size_t settled = 0;
    for (size_t step = 0; step + 1 < 2 * count; step++) {
        flat_point next = points[step < count ? step : 2 * count - 2 - step];
        if (step == count)
            settled = size - 1;
        while (size >= settled + 2 &&
               flat_area(&(flat_triangle){{hull[size - 2], hull[size - 1], next}}) <= 0)
            size--;
        hull[size++] = next;
    }
    return size - (size > 1); /* The chain ends where it began. */
}

flat_bounds flat_bounds_along(const flat_point *points, size_t count, flat_point axis)
{
    flat_bounds bounds = flat_bounds_empty();
    for (size_t i = 0; i < count; i++)
        bounds = flat_bounds_include(bounds, flat_along(points[i], axis));
    return bounds;
}

/* The area of the bounds, with a texel's margin so that thin shapes compare by their length. */
static double flat_axis_cost(const flat_point *hull, size_t count, flat_point axis, double longest)
{
    flat_bounds bounds = flat_bounds_along(hull, count, axis);
    if (flat_bounds_longer_side(bounds) > longest)
        return INFINITY;
    return (flat_span_length(bounds.x) + 1) * (flat_span_length(bounds.y) + 1);
}

flat_point flat_tightest_axis(const flat_point *hull, size_t count, double longest)
{
    flat_point best = {1, 0};
    double least = flat_axis_cost(hull, count, best, longest);
    for (size_t i = 0; i < count; i += 1 + count / MOST_AXES_TRIED) {
        flat_point end = hull[i + 1 < count ? i + 1 : 0];
        double length = flat_distance(hull[i], end);
        if (length == 0)
            continue;
        flat_point axis = flat_scale(flat_subtract(end, hull[i]), 1 / length);
        double cost = flat_axis_cost(hull, count, axis, longest);
        if (cost < least) {
            least = cost;
            best = axis;
        }
    }
    return best;
}
