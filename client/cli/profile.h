/* Prints where the time of a scene's bake has gone. */
#pragma once

#include "client/cli/job.h"

/* Asks the daemon for the scene's profile, if --profile was given. */
status profile_fetch(job *task, const char *name, error *err);
/* Prints the profile that was fetched, if any, with the command's own steps. */
void profile_report(job *task);
