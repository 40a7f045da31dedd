/* Tells when any of a set of files has changed. It asks for their status by path, so an overwrite, a rename,
 * a link that is pointed elsewhere and a folder on another machine all look alike. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

/* All zero for a file that is not there. Times are in nanoseconds. */
typedef struct file_stamp {
    uint64_t inode, size, modified, changed;
} file_stamp;

/* Zeroed, it is empty. The first file is the one that names the others. */
typedef struct watched_files {
    text_array paths;
    ARRAY(file_stamp) stamps; /* as last seen */
} watched_files;

void watched_files_free(watched_files *files);
/* Adds those that are new. True if one of these was written in the last `seconds`. */
bool watched_files_add(watched_files *files, const text_array *paths, double seconds);
/* Drops all but the first and those in `paths`. */
void watched_files_keep(watched_files *files, const text_array *paths);

/* Looks at the files for up to `seconds`, and at least once. True as soon as one is not as last seen. */
bool watched_files_wait(watched_files *files, double seconds);
