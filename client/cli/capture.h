/* Takes a resident scene and its light out of the daemon. */
#pragma once

#include "client/cli/job.h"
#include "formats/bake_folder/baked.h"

/* Copies the scene into the job's snapshot, and brings the job's stream, which it starts if need be, to light
 * that fits it. It waits for the preview of an edit that has none yet. */
status capture_resident(job *task, const char *name, error *err);
/* After that, yields both as one. */
baked_scene capture_baked(const job *task);
