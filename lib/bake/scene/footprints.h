/* Spreads points evenly over a shape's triangles, and sorts them by mesh patch. A patch's albedo is the mean
 * over its points. They follow no grid, so paint that is finer than a texel counts by the area that it
 * covers.
 */
#pragma once

#include "bake/scene/mesh_patches.h"

typedef ARRAY(footprint_point) footprint_array;

/* It also enters each patch's share of the points in the plan. */
footprint_array footprints_make(const triangle_record *triangles, uint32_t triangle_count,
                                const sample_point_record *sample_points, double texel_size,
                                mesh_patch_plan *plan);
