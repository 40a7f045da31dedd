/* `lumel close` drops a scene at once, so edits that were never exported are first saved to the user's state
 * folder. Only the latest few such copies are kept. */
#pragma once

#include "client/cli/job.h"

/* Says on stderr where the copy is, or why there is none. It fails only if the daemon does. */
status closed_copy_keep(job *task, const char *name, error *err);
