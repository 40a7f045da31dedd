/* A scene that is resident, under a name of its own, only until its light has arrived. */
#pragma once

#include "client/cli/job.h"

/* Runs once the job's snapshot is resident as `version`, and waits for its light on the job's stream. */
typedef status visit_step(job *task, const char *name, uint64_t version, void *context, error *err);

/* Writes the light to the folder that -o names. With `starts_paused`, the step must resume the scene.
 * `started` is when the command did. */
status visit_and_write(job *task, visit_step *step, void *context, bool starts_paused, double started,
                       error *err);
