#include "bake/guiding/oriented_box.h"

#include <float.h>

/* A box is tried at this many turns within a right angle, about the normal of its points' plane. */
#define TURNS 12

static oriented_box box_along(const vec3 *points, size_t count, vec3 first, vec3 second)
{
    oriented_box fitted = {points[0], {first, second, vec3_cross(first, second)}, vec3_splat(0)};
    for (int axis = 0; axis < 3; axis++) {
        float low = 0, high = 0;
        for (size_t i = 1; i < count; i++) {
            float along = vec3_dot(vec3_subtract(points[i], points[0]), fitted.axes[axis]);
            low = MIN(low, along), high = MAX(high, along);
        }
        fitted.centre = vec3_add(fitted.centre, vec3_scale(fitted.axes[axis], (low + high) / 2));
        fitted.half_size.axis[axis] = (high - low) / 2;
    }
    return fitted;
}

/* Returns the offset to the furthest point from `from`, leaving out its part along `ignored`. */
static vec3 furthest_from(const vec3 *points, size_t count, vec3 from, vec3 ignored)
{
    vec3 furthest = vec3_splat(0);
    for (size_t i = 0; i < count; i++) {
        vec3 step = vec3_subtract(points[i], from);
        step = vec3_subtract(step, vec3_scale(ignored, vec3_dot(step, ignored)));
        if (vec3_dot(step, step) > vec3_dot(furthest, furthest))
            furthest = step;
    }
    return furthest;
}

static void axes_sort(oriented_box *bounds)
{
    for (int step = 0; step < 3; step++) {
        int axis = step % 2;
        float *sizes = bounds->half_size.axis, size = sizes[axis];
        if (size >= sizes[axis + 1])
            continue;
        vec3 direction = bounds->axes[axis];
        sizes[axis] = sizes[axis + 1], bounds->axes[axis] = bounds->axes[axis + 1];
        sizes[axis + 1] = size, bounds->axes[axis + 1] = direction;
    }
}

/* The candidates are the world's axes, and the turns of a frame along the points' longest chord. */
oriented_box oriented_box_fit(const vec3 *points, size_t count)
{
    oriented_box best = box_along(points, count, vec3_make(1, 0, 0), vec3_make(0, 1, 0));
    vec3 end = vec3_add(points[0], furthest_from(points, count, points[0], vec3_splat(0)));
    vec3 chord = vec3_normalize(furthest_from(points, count, end, vec3_splat(0)));
    vec3 normal = vec3_normalize(vec3_cross(chord, furthest_from(points, count, end, chord)));
    vec3 across = vec3_cross(normal, chord);
    for (int turn = 0; turn < TURNS && vec3_dot(normal, normal) > 0; turn++) {
        float angle = PI / 2 * (float)turn / TURNS;
        vec3 first = vec3_add(vec3_scale(chord, cosf(angle)), vec3_scale(across, sinf(angle)));
        oriented_box turned = box_along(points, count, first, vec3_cross(normal, first));
        if (oriented_box_area(&turned) < oriented_box_area(&best))
            best = turned;
    }
    axes_sort(&best);
    return best;
}

bool oriented_box_holds(const oriented_box *bounds, const vec3 *points, size_t count, float margin)
{
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++)
            if (fabsf(vec3_dot(vec3_subtract(points[i], bounds->centre), bounds->axes[axis])) >
                bounds->half_size.axis[axis] + margin)
                return false;
    return true;
}

void oriented_box_extremes(const oriented_box *bounds, const vec3 *points, size_t count,
                           vec3 extremes[BOX_EXTREMES])
{
    for (int taken = 0; taken < BOX_EXTREMES; taken++) {
        /* The digits of `way` in base 3 give the direction, and the middle one of the 27 is none. */
        int way = taken < BOX_EXTREMES / 2 ? taken : taken + 1;
        vec3 direction = vec3_splat(0);
        for (int axis = 0; axis < 3; axis++, way /= 3) {
            float size = MAX(bounds->half_size.axis[axis], bounds->half_size.y / 2) + FLT_MIN;
            direction = vec3_add(direction, vec3_scale(bounds->axes[axis],
                                                       (float)(way % 3 - 1) * (bounds->half_size.y / size)));
        }
        float furthest = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            float along = vec3_dot(vec3_subtract(points[i], bounds->centre), direction);
            if (along > furthest || i == 0)
                furthest = along, extremes[taken] = points[i];
        }
    }
}
