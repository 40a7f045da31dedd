/* Finds the ground in a mesh: the connected parts that are both vast and flat, as a plane, a slab or gentle
 * terrain is. */
#pragma once

#include "scene/items.h"

/* In square metres: a smaller part is never ground. */
#define GROUND_LEAST_AREA 1000.0

/* Whether each triangle is ground, in a mesh whose axes are scaled; NULL if none is. The caller frees it. */
bool *ground_find(const scene_mesh *mesh, vec3 scale);
