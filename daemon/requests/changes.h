/* Carries out the requests that change a scene. With a journal, a change is first written off the loop, then
 * takes effect so that baking starts, and is answered once the disk has synced it. A change that cannot be
 * written never takes effect. Without a journal, it takes effect and is answered at once. */
#pragma once

#include "daemon/sockets/server.h"
#include "daemon/store/journal.h"

typedef struct service service;
typedef struct open_scene open_scene;

/* A change holds the state in which one request leaves a scene. */
typedef struct change {
    exchange *call; /* It is NULL for a change that the daemon makes by itself. */
    scene *content;
    bool paused, closes;
    uint64_t unexported;
    receipt proof; /* The reply gives this receipt's version. */
    uint64_t identity;
    text_array warnings; /* The answer has them. A submitted change owns them. */
} change;

typedef ARRAY(change) change_array;

/* Each scene has a ledger of its changes. */
typedef struct ledger {
    uint64_t identity;
    bool is_written;
    uint64_t unexported;    /* This is the version of the latest edit that no export or file has, or 0. */
    change_array pending;   /* These are accepted, but not yet in effect. */
    receipt_array receipts; /* These are for the most recent senders, the oldest first. */
} ledger;

/* The daemon has one queue, through which all scenes' changes reach the disk. */
typedef struct change_queue {
    journal *disk; /* It is NULL without a store. */
    uv_work_t work;
    ARRAY(struct journal_entry) turn; /* These entries are being written. */
    /* These are in effect, and wait for the sync before they are answered. */
    change_array unconfirmed;
    error sync_outcome;
    bool is_busy, is_midway, has_tidied, is_failing;
} change_queue;

/* Yields the scene as it will be once every accepted change is in effect, for the caller to alter and submit.
 * The result borrows its content. */
change changes_latest(const open_scene *subject, exchange *call);
/* Retains the content, and answers the call, now or later. The scene may be gone when it returns. */
void changes_submit(service *state, open_scene *subject, change next);
/* If that transaction has been accepted before, gives the call the same answer and yields true. */
bool changes_repeat(service *state, open_scene *subject, exchange *call, receipt asked);

/* Takes over the journal, and resumes any tidying that it has left undone. */
void changes_start(service *state, journal *disk);
/* Runs the loop until all that was accepted is on disk. The server has closed, so nobody is answered. */
void changes_stop(service *state);
