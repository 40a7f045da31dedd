/* The scenes on disk: an SQLite database that holds, for each item, only the edit that makes it what it is
 * now. These calls wait for the disk, and one thread at a time may make them. docs/store.md has the format.
 */
#pragma once

#include "daemon/store/state_folder.h"
#include "scene/scene.h"

typedef struct journal journal;

/* Proof that a transaction was applied, for a client that never got the answer and sends it again. */
typedef struct receipt {
    uint64_t sender, serial; /* the client's own numbers; sender 0 asks for no receipt */
    uint64_t version;        /* that it made */
} receipt;

typedef ARRAY(receipt) receipt_array;

/* All that is kept of a scene. */
typedef struct scene_record {
    uint64_t identity; /* tells it from any other scene that has had its name */
    char *name;
    scene *content; /* NULL: it is closed */
    bool paused;
    uint64_t unexported; /* the version of the latest edit that no export or file has, or 0 */
    receipt_array receipts;
} scene_record;

typedef ARRAY(scene_record) scene_record_array;

void scene_record_free(scene_record *record);

/* Checks all of the journal, and adds its scenes to `found` in the order that they were opened. One that is
 * refused is left as it was, to the byte. Starts a journal in a folder that has none. The folder must outlive
 * it. */
status journal_open(const state_folder *folder, journal **opened, scene_record_array *found, error *err);
/* Accepts NULL. */
void journal_close(journal *disk);

/* Writes what differs from `before`, which is what was last written or else NULL, whole or not at all. It
 * then survives the end of the process. So that other scenes need not wait, one call takes only some
 * megabytes of new arrays; if there are more, it leaves the scene as it was and `is_done` false. */
status journal_write(journal *disk, const scene *before, const scene_record *after, bool *is_done,
                     error *err);
/* What was written now survives a loss of power too. After a failure here, nothing more can be written. */
status journal_sync(journal *disk, error *err);

/* True if there may be arrays that no item uses, or space to give back. */
bool journal_is_untidy(const journal *disk);
/* Does some megabytes of that. It also drops the arrays of a write that is not done. */
void journal_tidy(journal *disk);
