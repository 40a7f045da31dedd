/* Cuts a surface into charts, and lays each flat with little distortion and no overlap. */
#pragma once

#include "atlas/chart_set.h"

/* No chart of several triangles is wider or taller than `longest`. The surface must be linked. */
chart_set charts_grow(const surface *shape, double longest);
void charts_free(chart_set *set);
