/* Turns charts into an unwrap: sets each square to the texels, and packs them into pieces. */
#pragma once

#include "atlas/charts.h"
#include "atlas/layout.h"

/* Charts end this far inside the texel centres around them, so that no rounding lets a filter read further.
 */
#define ARRANGE_INSET (1.0 / 128)

/* Fills in the pieces and UVs of a new unwrap, and moves the set's flat triangles about in doing so. Charts
 * end up at least `gap` texels apart, and half as far from a piece's edges, rounded to a texel's centre.
 * `gap` is at least 1. The pieces' sides are multiples of `grain`, up to `side`. */
layout_unwrap *arrange_charts(const surface *shape, chart_set *set, uint32_t gap, uint32_t side,
                              uint32_t grain);

/* The first texel centre at which a piece's charts may start. */
static inline double arrange_margin(uint32_t gap)
{
    return floor((gap - 1) / 2.0) + 0.5;
}
