/* Where a grid's probes stand, in the terms of the runtime's formulas. */
#pragma once

#include "runtime/probe_formulas.h"
#include "scene/items.h"

/* It leaves out how the light is weighed: the intensity, the falloff and the priority. */
static inline probe_lattice lattice_of_grid(const scene_grid *grid)
{
    probe_lattice lattice = {.centres = grid->placement == GRID_CENTRES};
    for (int axis = 0; axis < 3; axis++) {
        lattice.position[axis] = grid->position.axis[axis];
        lattice.size[axis] = grid->size.axis[axis];
        lattice.counts[axis] = grid->resolved_counts[axis];
    }
    probe_set_rotation(&lattice,
                       (float[]){grid->rotation.x, grid->rotation.y, grid->rotation.z, grid->rotation.w});
    return lattice;
}
