/* Finds the points of a list that stand in the same place. */
#pragma once

#include "base/maths.h"

#include <stdint.h>

/* Returns, for each point, the first that is equal to it. The caller frees them. */
uint32_t *weld_firsts(const vec3 *points, uint32_t count);
