/* `lumel open --watch`: keeps a resident scene in step with a file that some editor saves. */
#pragma once

#include "client/cli/job.h"

/* The job must be connected. Returns only if the first reading fails in a way that no save would mend. */
status watch_scene_file(job *task, const char *path, error *err);
