/* Bounces the light of the selected layer's patches until it comes to rest. The batches do not depend on
 * timing, so neither does the result. */
#pragma once

#include "bake/edit.h"

typedef struct sweeper {
    job_array jobs;      /* they share out the groups */
    index_array reports; /* by group */
    uint32_t left;
    bool settles;
    bool is_last_round; /* of a settling: the sweep over all groups found next to nothing */
} sweeper;

void sweeper_free(sweeper *sweeps);

/* A preview follows the patches that have changed. Settling passes on smaller changes, and looks at all
 * groups for those that no link has led to. */
void sweeps_begin(level *world, bool settles);
/* Runs a few, and yields whether the light is at rest. */
bool sweeps_run(level *world);
/* Smooths the light, and leaves in `reports` what has changed in each group. */
void sweeps_end(level *world);

/* Whether the bounces are few enough to be counted exactly, from black; that leaves nothing to settle. */
bool sweeps_count_bounces(const level *world);
