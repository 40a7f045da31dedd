/* Cuts sprawling charts into straight strips. Trim that runs round corners unfolds into thin limbs at all
 * angles, which span a great deal of page, and which no one turn sets square to the texels. */
#pragma once

#include "atlas/chart_set.h"

/* Charts will be packed `gap` texels apart, and none is to be longer than `longest`. */
void strips_cut(const surface *shape, chart_set *set, uint32_t gap, double longest);
