/* Lays one triangle of a surface flat, and measures how far a flat triangle is from its true shape. A flat
 * triangle's corners start at the edge that it was laid from. */
#pragma once

#include "atlas/flat.h"
#include <stdint.h>

/* In its true shape, with `edge` running from the origin along +x and the third corner at positive y. There
 * are three `positions` a triangle. */
flat_triangle unfold_true(const vec3 *positions, uint32_t edge);
/* The same shape, laid along the edge with which it fits the smallest square. */
flat_triangle unfold_seed(flat_triangle truth);
/* Where the third corner belongs when the first two are already at `start` and `end`. */
flat_point unfold_apex(const flat_triangle *truth, flat_point start, flat_point end);
/* The largest factor by which any direction is stretched or squeezed. Infinite for a flipped triangle. */
double unfold_distortion(const flat_triangle *truth, const flat_triangle *flat);
