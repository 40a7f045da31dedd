/* The client's end of the request/reply protocol. Any number of requests may be out at once, from any
 * threads. It dials when a request needs a connection, and never sends a request twice. Failures are nng's
 * error numbers. */
#pragma once

#include "transport/framed_stream.h"

typedef struct requester requester;

/* One request. Its members belong to the requester from requester_send() until it is done or cancelled. */
typedef struct request_ticket {
    byte_array message; /* The request until it is sent, and then the reply. Both start with a route word. */
    uint8_t route[ROUTE_WORD_BYTES];
    bool is_sent, is_done;
    int failure;
    double deadline; /* In the seconds of clock_seconds(). */
} request_ticket;

typedef struct requester_def {
    nng_stream_dialer *dialer; /* Is taken over. */
    bool is_ipc;
    double reply_seconds; /* A request fails if for this long there is no reply and nothing is sent. */
} requester_def;

requester *requester_create(const requester_def *def);
/* No ticket may be out. */
void requester_destroy(requester *sender);

/* Takes over `message`, whose first ROUTE_WORD_BYTES are left for the route. It never waits for the network.
 */
void requester_send(requester *sender, request_ticket *ticket, byte_array message);
/* Waits up to `seconds`, and yields whether the ticket is done. */
bool requester_wait(requester *sender, request_ticket *ticket, double seconds);
/* Frees the ticket's message, and ignores any reply that comes later. Accepts one that is done, or zeroed. */
void requester_cancel(requester *sender, request_ticket *ticket);

/* True if the other end of the present connection has shown that it speaks the protocol. */
bool requester_has_peer(requester *sender);
