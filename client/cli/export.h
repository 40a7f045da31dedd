/* Writes a captured scene and its light as a bake folder. */
#pragma once

#include "client/cli/job.h"

/* After capture_resident(), writes the folder that -o names, and reports it. `started` is when the command
 * did. */
status export_write(job *task, double started, error *err);
