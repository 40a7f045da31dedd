/* Fits oriented boxes to the outlines of small sources. */
#pragma once

#include "base/maths.h"

#include <stddef.h>

/* So many points are kept to stand for all that a box holds: the furthest in each of 26 directions. */
#define BOX_EXTREMES 26

/* The axes are in the order of their half sizes, the longest first. */
typedef struct oriented_box {
    vec3 centre, axes[3], half_size;
} oriented_box;

/* Returns a box around the points that has close to the least surface area. */
oriented_box oriented_box_fit(const vec3 *points, size_t count);
/* Whether the points lie within the box, once that is grown by `margin` metres on every side. */
bool oriented_box_holds(const oriented_box *bounds, const vec3 *points, size_t count, float margin);
void oriented_box_extremes(const oriented_box *bounds, const vec3 *points, size_t count,
                           vec3 extremes[BOX_EXTREMES]);

/* Returns an eighth of its surface area. */
static inline float oriented_box_area(const oriented_box *bounds)
{
    vec3 size = bounds->half_size;
    return size.x * size.y + size.y * size.z + size.z * size.x;
}
