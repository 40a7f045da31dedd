/* Turns charts into an unwrap: sets each square to the texels, and packs them into pieces. */
#pragma once

#include "atlas/chart_fit.h"
#include "atlas/charts.h"

/* Fills in the pieces and UVs of a new unwrap, and moves the set's flat triangles about in doing so. Charts
 * end up at least `gap` texels apart, and half as far from a piece's edges, rounded to a texel's centre.
 * `gap` is at least 1. The pieces' sides are multiples of `grain`, up to `side`. Faces that are not lit get
 * pieces of their own, which come last. */
layout_unwrap *arrange_charts(const surface *shape, chart_set *set, uint32_t gap, uint32_t side,
                              uint32_t grain);

/* The first texel centre at which a piece's charts may start. */
static inline double arrange_margin(uint32_t gap)
{
    return floor((gap - 1) / 2.0) + 0.5;
}
