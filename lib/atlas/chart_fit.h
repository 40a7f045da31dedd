/* Sets a chart square to the texels, and sizes it: to its true area, but at least a whole cell across. */
#pragma once

#include "atlas/chart_set.h"
#include "atlas/layout.h"

/* Charts end this far inside the texel centres around them, so that no rounding lets a filter read further.
 */
#define CHART_INSET (1.0 / 128)

/* Moves the chart's flat triangles into a rectangle of cells at the origin, and returns its size. A cell is
 * the square between four texel centres. */
layout_size chart_fit(const surface *shape, chart_set *set, chart fitted, uint32_t most_cells);
