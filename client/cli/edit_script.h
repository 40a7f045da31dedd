/* The files of --edits, read in full and tried out before anything is baked. */
#pragma once

#include "client/cli/edit_file.h"
#include "client/cli/job.h"

typedef ARRAY(edit_line) edit_script;

/* Sets the job's snapshot from its scene file and settings, and fills an empty script, which is to be freed
 * even after a failure. Unless NULL, `edited` yields the scene as it is after the last line. */
status edit_script_prepare(job *task, edit_script *script, scene **edited, error *err);
void edit_script_free(edit_script *script);
