/* Solves the radiosity system of one style by Jacobi sweeps along the patches' links, with no rays. The
 * batches of sweeps do not depend on timing, so neither does the result. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/scene/device_scene.h"

typedef enum solve_mode {
    SOLVE_PREVIEW, /* it follows the patches that have changed much */
    SOLVE_SETTLE,  /* it passes on smaller changes too, and visits all groups for those that no link leads to
                    */
} solve_mode;

typedef struct solver {
    dispatcher *dispatch;
    const device_scene *scene;
    sweep_record sweep; /* the next one */
    solve_mode mode;
    uint32_t sweeps_left;
    bool has_swept;
    bool is_last_round;          /* while settling: the sweep over all groups changed next to nothing */
    ARRAY(group_report) reports; /* by group, of the last solve */
} solver;

solver solver_make(dispatcher *dispatch, const device_scene *resident);
void solver_free(solver *solve);

/* The styles take turns: one solve must end, or be abandoned, before the next begins. */
void solver_begin(solver *solve, solve_mode mode);
/* Runs a few sweeps, and returns whether the light has come to rest. */
bool solver_run(solver *solve, workspace *layer);
/* Smooths the patches' light, and leaves in `reports` what has changed in each group. */
void solver_end(solver *solve, workspace *layer);

/* Whether the bounces are few enough to be counted exactly, from black. That leaves nothing to settle. */
bool solver_counts_bounces(const solver *solve);
