/* A scene with a lease is closed once its clients have been gone for that long. So a command that is killed
 * leaves no scene behind, while one that is suspended, or that waits out a restart, keeps its own. */
#pragma once

#include "daemon/sockets/server.h"

typedef struct service service;

typedef struct lease {
    uint64_t ms;             /* It is 0 for a scene that stays until it is closed. */
    ARRAY(client *) holders; /* These clients have named the scene in a request. */
    double deadline;         /* It is 0 until the scene has been found without a holder. */
} lease;

/* Makes the request's client a holder, if there is a lease. */
void lease_hold(lease *term, const exchange *call);
void lease_free(lease *term);

/* Closes the scenes whose leases have run out. Call it every LEASE_REVIEW_MS. */
void leases_review(service *state);
#define LEASE_REVIEW_MS 1000
