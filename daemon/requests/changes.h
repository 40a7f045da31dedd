/* The way of a request that changes a scene. With a journal it is first written, off the loop; then it takes
 * effect, so that baking starts; and it is answered once the disk has confirmed it. One that cannot be
 * written never takes effect. With no journal it takes effect and is answered at once. */
#pragma once

#include "daemon/sockets/server.h"
#include "daemon/store/journal.h"

typedef struct service service;
typedef struct open_scene open_scene;

/* A scene as one request leaves it. */
typedef struct change {
    exchange *call;
    scene *content;
    bool paused, closes;
    uint64_t unexported;
    receipt proof; /* its version is the one to answer with */
    uint64_t identity;
} change;

typedef ARRAY(change) change_array;

/* Of one scene. */
typedef struct ledger {
    uint64_t identity;
    bool is_written;
    uint64_t unexported;    /* the version of the latest edit that no export or file has, or 0 */
    change_array pending;   /* accepted, and not yet in effect */
    receipt_array receipts; /* of the latest senders, oldest first */
} ledger;

/* Of the daemon. */
typedef struct change_queue {
    journal *disk; /* or NULL */
    uv_work_t work;
    ARRAY(struct journal_entry) turn; /* what is being written */
    change_array unconfirmed;         /* in effect, and not yet answered */
    error sync_outcome;
    bool is_busy, is_midway, has_tidied, is_failing;
} change_queue;

/* The scene as it will be once all that was accepted is in effect, for the caller to alter and submit. It
 * borrows its content. */
change changes_outlook(const open_scene *subject, exchange *call);
/* Retains the content, and answers the call, now or later. The scene may be gone when it returns. */
void changes_submit(service *state, open_scene *subject, change next);
/* True, and the call will be answered as the first was, if that transaction has been accepted already. */
bool changes_repeat(service *state, open_scene *subject, exchange *call, receipt asked);

/* Starts on what the journal has left undone. */
void changes_start(service *state, journal *disk);
/* Runs the loop until all that was accepted is on disk. The server has closed, so nobody is answered. */
void changes_stop(service *state);
