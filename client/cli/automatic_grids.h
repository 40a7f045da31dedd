/* Chooses the grids of `--probes auto` from the places of a scene's objects. */
#pragma once

#include "scene/scene.h"

/* Whether any face has no light map, and so takes its light from probes. */
bool automatic_grids_are_needed(const scene *snapshot);
/* Sets the grid "probes", and "probes.outer" too if a level stands on far larger ground. The scene's bounds
 * must not be empty or a point. */
void automatic_grids_add(scene_draft *draft, const scene *base);
