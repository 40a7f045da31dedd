/* Sends a scene that was read from a file to the daemon, and never undoes unexported edits by accident. Each
 * transaction holds only for the version that it was worked out from. */
#pragma once

#include "client/lib/connection.h"
#include "scene/scene.h"

/* What becomes of an edit that the file would undo. */
typedef enum edit_fate {
    EDITS_REFUSE, /* STATUS_CONFLICT, unless the edit was exported */
    EDITS_UNDO,
    EDITS_KEEP, /* only for file_sync_merge() */
} edit_fate;

typedef struct file_sync {
    connection *link;
    const char *name;
    const scene *file;
    edit_fate fate;

    /* The outcome. */
    uint64_t version;
    size_t edit_count;
} file_sync;

/* Makes the resident scene equal to the file, and opens it if need be. */
status file_sync_replace(file_sync *sync, error *err);

/* Sends what changed in the file since the reading that `earlier` lists, so that other edits stay. With
 * `keeps_source`, the daemon's copy of the file is left as it is. `conflicts` gains the items that both
 * changed. STATUS_INVALID if the two sets of changes make no scene together. */
status file_sync_merge(file_sync *sync, msgpack_object_array earlier, bool keeps_source,
                       text_array *conflicts, error *err);

/* Such as `object "crate" and 2 more`. There must be one at least. The caller frees it. */
char *conflicts_describe(const text_array *conflicts);
