/* Checkpoint files lie beside the journal, and hold the baker's results, which can always be computed again.
 * Each is a series of compressed, checked frames. These calls wait for the disk. */
#pragma once

#include "base/blob.h"
#include "daemon/store/journal.h"

#include <stdio.h>

typedef enum checkpoint_kind {
    CHECKPOINT_LAYOUT,
    CHECKPOINT_SAMPLES,
    CHECKPOINT_KIND_COUNT,
} checkpoint_kind;

/* The draft must be ended, even after a failure. */
status checkpoint_begin(const state_folder *folder, uint64_t identity, checkpoint_kind kind,
                        state_draft *draft, error *err);
/* Refuses to use the disk's last free space, which edits need. */
status checkpoint_append(const state_draft *draft, const void *data, size_t size, error *err);
/* Works as state_draft_end() does. */
status checkpoint_end(state_draft *draft, status outcome, error *err);

typedef struct checkpoint_reader {
    char *path;
    FILE *file;
    uint64_t left; /* This many bytes have yet to be read. */
} checkpoint_reader;

/* Yields STATUS_NOT_FOUND if there is no such file. The reader must be closed, even after a failure. */
status checkpoint_open(const state_folder *folder, uint64_t identity, checkpoint_kind kind,
                       checkpoint_reader *reader, error *err);
/* The caller releases the frame, which is NULL after the last. Damage is STATUS_INVALID. */
status checkpoint_next(checkpoint_reader *reader, blob **frame, error *err);
/* Yields `outcome`. A damaged file is renamed, so that it is neither read again nor written over, and the
 * message says so. */
status checkpoint_close(checkpoint_reader *reader, status outcome, error *err);

void checkpoint_remove(const state_folder *folder, uint64_t identity);
/* Removes what a crash has left: drafts, and the files of scenes that are not among these. */
void checkpoint_remove_strays(const state_folder *folder, const scene_record_array *scenes);
