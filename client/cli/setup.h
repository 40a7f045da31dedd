/* Turns a scene file and the settings of the command line into the scene to bake. */
#pragma once

#include "client/cli/job.h"

/* Sets the job's snapshot, adds to its files, and prints the file's warnings. Refinement stops at `quality`,
 * or for QUALITY_NONE where the file's settings say. */
status setup_scene(job *task, const char *path, bake_quality quality, error *err);
