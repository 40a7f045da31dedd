/* Rides out the restart of a daemon that keeps its scenes. Any other daemon's absence is reported at once.
 *
 *     retry attempt = retry_begin(link);
 *     do
 *         result = some_requests(link, err);
 *     while (retry_is_due(&attempt, result));
 */
#pragma once

#include "client/lib/connection.h"

typedef struct retry {
    connection *link;
    uint64_t run;    /* of the daemon, when the attempt began */
    double deadline; /* 0 until something has failed */
    unsigned count;  /* of the attempts after the first */
} retry;

retry retry_begin(connection *link);
/* True if the failure may be due to a restart, and the daemon is back. Waits for that, within the
 * connection's patience, which all the attempts share. */
bool retry_is_due(retry *attempt, status result);

/* As connection_call(), for a request that borrows nothing and does no harm if it is served twice. */
status retry_call(connection *link, writer *request, reply *answer, error *err);
