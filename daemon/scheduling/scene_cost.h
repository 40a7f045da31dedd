/* Estimates the host's memory that the baker will take for a new version, beyond what it holds for the one
 * before. Buffers on the device are not included, because the device refuses those itself. */
#pragma once

#include "scene/scene.h"

/* In bytes, at the peak. `before` may be NULL. It compares every object of the two versions. */
uint64_t scene_cost_estimate(const scene *next, const scene *before);
/* A lower estimate, which does not look at single objects and so is quick enough for the loop. */
uint64_t scene_cost_estimate_quickly(const scene *next, const scene *before);
