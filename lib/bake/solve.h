/* The stages that keep the patches' light true. Each yields whether it is done. */
#pragma once

#include "bake/edit.h"
#include "bake/sweeps.h"

typedef struct solver {
    enum {
        SOLVE_IDLE,
        SOLVE_LIGHTING,
        SOLVE_BOUNCING
    } phase;
    job_set groups;
    ARRAY(vista_record) vistas; /* by group */
    sweeper sweeps;
} solver;

void solver_free(solver *solve);

bool solve_place_patches(level *world);
/* These two work on the selected layer, and end by listing for review the blocks whose preview has changed.
 * The second follows up the changes that were too small for the first. */
bool solve_preview(level *world);
bool solve_settle(level *world);
