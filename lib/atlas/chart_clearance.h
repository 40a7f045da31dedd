/* Walks a chart's outline in the order in which it grew, looking for two places that are close in the page
 * and far apart in space. */
#pragma once

#include "atlas/chart_set.h"

/* How many of a chart's first triangles can stay, if parts that are apart in space are not to share texels,
 * as the two ends of a spiral ramp's turn would. */
uint32_t chart_clear_count(const surface *shape, const chart_set *set, chart grown);
