/* The journal keeps the scenes on disk. It is an SQLite database that holds, for each item, only the edit
 * that makes it what it is now. These calls wait for the disk, and one thread at a time may make them.
 * docs/store.md has the format. */
#pragma once

#include "daemon/store/state_folder.h"
#include "scene/scene.h"

typedef struct journal journal;

/* A receipt shows that a transaction was applied, for a client that never got the answer and sends it
 * again. */
typedef struct receipt {
    uint64_t sender, serial; /* The client chooses these. A sender of 0 asks for no receipt. */
    uint64_t version;        /* The transaction made this version. */
} receipt;

typedef ARRAY(receipt) receipt_array;

/* A record holds all that is stored of a scene. */
typedef struct scene_record {
    uint64_t identity; /* This tells it from any other scene that has had its name. */
    char *name;
    scene *content; /* It is NULL for a scene that is closed. */
    bool paused;
    uint64_t unexported; /* This is the version of the latest edit that no export or file has, or 0. */
    uint64_t lease_ms;   /* It is 0 for a scene that stays until it is closed. */
    receipt_array receipts;
} scene_record;

typedef ARRAY(scene_record) scene_record_array;

void scene_record_free(scene_record *record);

/* Checks the whole journal, and adds its scenes to `found` in the order in which they were opened. A journal
 * that is refused is left as it was, to the byte. A folder that has none gets a new one. The folder must
 * outlive the journal. */
status journal_open(const state_folder *folder, journal **opened, scene_record_array *found, error *err);
/* Accepts NULL. */
void journal_close(journal *disk);

/* Writes what differs from `before`, which is the version last written or NULL. The write is atomic, and
 * survives the end of the process. So that other scenes need not wait, one call writes only some megabytes of
 * new arrays. If there are more, the stored scene stays as it was and `is_done` is false. */
status journal_write(journal *disk, const scene *before, const scene_record *after, bool *is_done,
                     error *err);
/* Makes what was written survive a loss of power too. After a failure here, nothing more can be written. */
status journal_sync(journal *disk, error *err);

/* True if there may be arrays that no item uses, or space to give back. */
bool journal_is_untidy(const journal *disk);
/* Removes some megabytes of unused arrays or free space. It also drops the arrays of a write that is not
 * done. */
void journal_tidy(journal *disk);
