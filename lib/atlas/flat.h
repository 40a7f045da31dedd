/* Geometry in the plane of a page, in texels. Double precision, because a chart is built edge by edge and its
 * errors add up. */
#pragma once

#include "base/array.h"
#include "base/maths.h"

#include <stddef.h>

typedef struct flat_point {
    double x, y;
} flat_point;

typedef ARRAY(flat_point) flat_point_array;

typedef struct flat_triangle {
    flat_point corner[3];
} flat_triangle;

/* Empty if low > high. */
typedef struct flat_span {
    double low, high;
} flat_span;

typedef struct flat_bounds {
    flat_span x, y;
} flat_bounds;

static inline flat_point flat_add(flat_point a, flat_point b)
{
    return (flat_point){a.x + b.x, a.y + b.y};
}

static inline flat_point flat_subtract(flat_point a, flat_point b)
{
    return (flat_point){a.x - b.x, a.y - b.y};
}

static inline flat_point flat_scale(flat_point a, double factor)
{
    return (flat_point){a.x * factor, a.y * factor};
}

static inline flat_point flat_mix(flat_point a, flat_point b, double share)
{
    return flat_add(a, flat_scale(flat_subtract(b, a), share));
}

static inline bool flat_equal(flat_point a, flat_point b)
{
    return a.x == b.x && a.y == b.y;
}

static inline double flat_dot(flat_point a, flat_point b)
{
    return a.x * b.x + a.y * b.y;
}

static inline double flat_cross(flat_point a, flat_point b)
{
    return a.x * b.y - a.y * b.x;
}

static inline double flat_distance(flat_point a, flat_point b)
{
    flat_point between = flat_subtract(a, b);
    return sqrt(flat_dot(between, between));
}

/* In the frame whose x axis is the unit vector `axis`. */
static inline flat_point flat_along(flat_point a, flat_point axis)
{
    return (flat_point){flat_dot(axis, a), flat_cross(axis, a)};
}

/* Negative if the corners run from +y to +x. */
static inline double flat_area(const flat_triangle *triangle)
{
    const flat_point *corner = triangle->corner;
    return flat_cross(flat_subtract(corner[1], corner[0]), flat_subtract(corner[2], corner[0])) / 2;
}

static inline flat_triangle flat_triangle_of(const vec2 *uvs)
{
    return (flat_triangle){{{uvs[0].x, uvs[0].y}, {uvs[1].x, uvs[1].y}, {uvs[2].x, uvs[2].y}}};
}

static inline flat_span flat_span_empty(void)
{
    return (flat_span){INFINITY, -INFINITY};
}

static inline flat_span flat_span_include(flat_span span, double value)
{
    return (flat_span){MIN(span.low, value), MAX(span.high, value)};
}

static inline double flat_span_length(flat_span span)
{
    return span.high - span.low;
}

static inline flat_bounds flat_bounds_empty(void)
{
    return (flat_bounds){flat_span_empty(), flat_span_empty()};
}

static inline flat_bounds flat_bounds_include(flat_bounds bounds, flat_point point)
{
    return (flat_bounds){flat_span_include(bounds.x, point.x), flat_span_include(bounds.y, point.y)};
}

static inline flat_bounds flat_bounds_with(flat_bounds bounds, const flat_triangle *triangle)
{
    for (int i = 0; i < 3; i++)
        bounds = flat_bounds_include(bounds, triangle->corner[i]);
    return bounds;
}

static inline double flat_bounds_longer_side(flat_bounds bounds)
{
    return MAX(flat_span_length(bounds.x), flat_span_length(bounds.y));
}

/* The triangle's bounds, as a box at z = 0. */
box flat_box(const flat_triangle *triangle);
/* The x that the triangle reaches between two values of y. */
flat_span flat_slice(const flat_triangle *triangle, double top, double bottom);
/* Whether the two reach into each other by more than `tolerance`. Either may have either winding. */
bool flat_overlap(const flat_triangle *a, const flat_triangle *b, double tolerance);
/* Fills in the corners of the points' convex hull, and returns their number. Sorts the points. `hull` has
 * room for twice `count`. */
size_t flat_hull(flat_point *points, size_t count, flat_point *hull);
/* In the frame whose x axis is the unit vector `axis`. */
flat_bounds flat_bounds_along(const flat_point *points, size_t count, flat_point axis);
/* The unit x axis of the frame in which a hull has the bounds of least area, among those with no side over
 * `longest`. */
flat_point flat_tightest_axis(const flat_point *hull, size_t count, double longest);
