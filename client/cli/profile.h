/* Prints where the time of a scene's bake has gone. */
#pragma once

#include "client/cli/job.h"

/* Does nothing unless --profile was given. */
status profile_report(job *task, const char *name, error *err);
