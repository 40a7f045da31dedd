#include "atlas/unfold.h"

#include "atlas/corners.h"
#include "base/maths.h"

flat_triangle unfold_true(const vec3 *positions, uint32_t edge)
{
    const float *start = positions[edge].axis;
    const float *end = positions[corner_next(edge)].axis;
    const float *apex = positions[corner_previous(edge)].axis;
    double base[3];
    double side[3];
    double square = 0;
    double projection = 0;
    for (int axis = 0; axis < 3; axis++) {
        base[axis] = (double)end[axis] - start[axis];
        side[axis] = (double)apex[axis] - start[axis];
        square += base[axis] * base[axis];
        projection += base[axis] * side[axis];
    }
    double height_square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double rise = side[axis] - base[axis] * projection / square;
        height_square += rise * rise;
    }
    double length = sqrt(square);
    return (flat_triangle){{{0, 0}, {length, 0}, {projection / length, sqrt(height_square)}}};
}

flat_triangle unfold_seed(flat_triangle truth)
{
    flat_triangle best = truth;
    double least = INFINITY;
    for (int i = 0; i < 3; i++) {
        flat_point start = truth.corner[i];
        flat_point end = truth.corner[(i + 1) % 3];
        flat_point axis = flat_scale(flat_subtract(end, start), 1 / flat_distance(start, end));
        flat_triangle turned;
        for (int j = 0; j < 3; j++)
            turned.corner[j] = flat_along(truth.corner[j], axis);
        /* Half a rectangle is narrowest along a leg, which also sets the whole of it square to the page. */
        double side = flat_bounds_longer_side(flat_bounds_with(flat_bounds_empty(), &turned));
        if (side < least) {
            least = side;
            best = turned;
        }
    }
    return best;
}

flat_point unfold_apex(const flat_triangle *truth, flat_point start, flat_point end)
{
    double base = truth->corner[1].x;
    flat_point apex = truth->corner[2];
    flat_point along = flat_scale(flat_subtract(end, start), 1 / flat_distance(start, end));
    /* Only the part over the base shares its stretch, or a short base would fling a far apex about. */
    double foot = CLAMP(apex.x, 0, base);
    flat_point below = flat_add(flat_mix(start, end, foot / base), flat_scale(along, apex.x - foot));
    return flat_add(below, flat_scale((flat_point){-along.y, along.x}, apex.y));
}

double unfold_distortion(const flat_triangle *truth, const flat_triangle *flat)
{
    flat_point apex = truth->corner[2];
    flat_point per_x = flat_scale(flat_subtract(flat->corner[1], flat->corner[0]), 1 / truth->corner[1].x);
    flat_point rise =
        flat_subtract(flat_subtract(flat->corner[2], flat->corner[0]), flat_scale(per_x, apex.x));
    flat_point per_y = flat_scale(rise, 1 / apex.y);
    /* The map's singular values are the sum and the difference of its turning and its mirroring part. */
    double turning = flat_distance(per_x, (flat_point){-per_y.y, per_y.x}) / 2;
    double mirroring = flat_distance(per_x, (flat_point){per_y.y, -per_y.x}) / 2;
    return turning > mirroring ? MAX(turning + mirroring, 1 / (turning - mirroring)) : INFINITY;
}
