/* The stages that keep the patches' light true. Each yields whether it is done. */
#pragma once

#include "bake/edit.h"

typedef struct solver {
    uint32_t sweeps_left;
    bool is_unsettled; /* a preview has left small changes out */
} solver;

bool solve_place_patches(level *world);
bool solve_light_patches(level *world);
/* Follows up the changes that were too small for the previews. */
bool solve_begin_settling(level *world);
bool solve_bounce(level *world);
/* Ends by listing, for review, the blocks whose preview has changed. */
bool solve_smooth(level *world);
