/* The file that `lumel view` was given, and the edits to it, which outlive the command.
 *
 * The edited scene stays in the daemon: a private one keeps its store in a folder of this file's own, under
 * the user's state folder. That folder also records the file as it was last read, so that the edits can be
 * carried over to a file that has changed. */
#pragma once

#include "client/cli/job.h"

typedef struct viewed_file viewed_file;

/* Reads the job's file into its snapshot, connects the job, and makes the scene resident with the edits that
 * were kept, unless --discard was given. `opened` is to be closed even after a failure. */
status viewed_file_open(job *task, viewed_file **opened, error *err);
/* Of the resident scene. */
const char *viewed_file_name(const viewed_file *file);
/* Makes the resident scene equal to the file as it was read. Any thread may call it, with a link of its own.
 */
status viewed_file_discard(const viewed_file *file, connection *link, error *err);
/* Leaves nothing behind unless the scene has edits. Accepts NULL. */
void viewed_file_close(viewed_file *file);
