/* Sends one scene's transactions and requests in order, from a thread of its own. They wait out a restart. */
#pragma once

#include "client/lib/remote.h"

typedef struct outbox outbox;

typedef struct outbox_tally {
    uint64_t version; /* that the latest accepted transaction made, or 0 */
    uint32_t pending; /* transactions that have no answer yet */
} outbox_tally;

/* `link` must outlive the outbox. */
outbox *outbox_create(connection *link, const char *name);
/* Sends what is queued first. */
void outbox_destroy(outbox *queue);

/* These take over what they are given, and never wait. */
void outbox_send_edits(outbox *queue, transaction *edits);
void outbox_send_request(outbox *queue, writer request);
/* A request that is not worth waiting for a daemon that is away. */
void outbox_send_hint(outbox *queue, writer request);

/* Blocks until all that was queued has been answered. */
void outbox_flush(outbox *queue);
outbox_tally outbox_get_tally(outbox *queue);
/* Yields the oldest failure that has not been yielded yet, or STATUS_OK. */
status outbox_take_failure(outbox *queue, error *err);
