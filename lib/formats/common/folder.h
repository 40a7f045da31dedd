/* Folders, and locks that tell whether another process is using one. Results below 0 are libuv's errors. */
#pragma once

#include "base/array.h"

#include <uv.h>

/* Appends the names of what it holds. */
int folder_list(const char *path, text_array *names);
/* Makes its missing parents too. */
int folder_make(const char *path);
/* Goes `depth` folders deep, so that no mistake can take a tree with it. */
void folder_remove(const char *path, int depth);

/* Opens a path with these flags of libuv's, and locks it until lock_release() or the end of the process.
 * Unless `waits`, the result is UV_EAGAIN while another holds the lock. */
uv_file lock_take(const char *path, int flags, bool waits);
/* Accepts a result below 0. */
void lock_release(uv_file lock);
