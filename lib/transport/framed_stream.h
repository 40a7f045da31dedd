/* Moves framed messages over one of nng's byte streams (ipc, tcp or TLS).
 *
 * nng's own REQ and REP sockets are not used, because closing one of their connections can hang. Their
 * transports move a message in several steps. A connection that is closed between two steps refuses the next
 * one without completing the operation that waits for it, and the thread that frees all connections then
 * waits for that operation for ever. Here a lock decides whether the next step starts, and closing waits only
 * for steps that have started. */
#pragma once

#include "transport/framing.h"

typedef struct framed_stream framed_stream;

typedef struct framed_stream_def {
    nng_stream *bytes;
    framing_def frames;
    /* Is called on one of nng's threads when a message has arrived or the stream has ended. */
    void (*notify)(void *context);
    void *context;
} framed_stream_def;

/* Takes over the byte stream, and starts the handshake. */
framed_stream *framed_stream_open(const framed_stream_def *def);
/* Drops what has not been sent. It waits for a notification that is under way, and none comes afterwards. */
void framed_stream_close(framed_stream *framed);

/* Hands over the message that has arrived, if there is one, and starts to read the next. */
bool framed_stream_take(framed_stream *framed, byte_array *message);
/* 0 while messages can still arrive, and then one of nng's error numbers. */
int framed_stream_end_cause(framed_stream *framed);
bool framed_stream_has_shaken_hands(framed_stream *framed);

/* Takes over the message, and sends it after the earlier ones. It is dropped if the peer has gone. */
void framed_stream_send(framed_stream *framed, byte_array message);

send_backlog framed_stream_backlog(framed_stream *framed);
