/* Finds the point of a shape at which each of its texels is sampled, block by block. */
#pragma once

#include "atlas/layout.h"
#include "kernels/scene/records.h"

/* Fills in the sample points of one piece of the atlas, apart from their mesh patches. The piece's first
 * point has the number `first`. */
void sample_points_make(const scene_mesh *mesh, const layout_unwrap *unwrap, uint32_t piece, uint32_t first,
                        sample_point_record *points);

/* Blends three values at the corners of a sample point's triangle. */
static inline vec3 sample_point_blend(const sample_point_record *point, const vec3 corners[3])
{
    return vec3_add(vec3_scale(corners[0], 1 - point->u - point->v),
                    vec3_add(vec3_scale(corners[1], point->u), vec3_scale(corners[2], point->v)));
}
