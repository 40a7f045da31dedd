/* The framing of nng's request/reply protocol, for one connection. It does no I/O: it says where the next
 * bytes go and which are to be sent, and is told how many have moved. */
#pragma once

#include "base/array.h"

#include <nng/nng.h>

/* A message starts with its route: a big-endian word for each proxy that it has passed, and then the
 * request's number, which has its top bit set. The reply repeats the route. */
enum {
    ROUTE_WORD_BYTES = 4,
    ROUTE_END_BIT = 0x80, /* In the first byte of a word. */
    FRAME_PARTS = 2,      /* A header and a body. */
};

typedef struct framing framing;

typedef struct framing_def {
    bool is_requester;           /* This is the client's end. */
    bool is_ipc;                 /* On ipc, each frame starts with one extra byte. */
    uint64_t most_message_bytes; /* A longer message breaks the protocol. */
} framing_def;

typedef struct send_backlog {
    uint64_t messages, bytes;
    double last_progress; /* The time in seconds at which the peer last took any bytes. */
} send_backlog;

/* Its handshake waits to be sent. */
framing *framing_create(framing_def def);
void framing_destroy(framing *frames);

/* Where the next bytes from the peer go. It is empty while a message waits to be taken. */
nng_iov framing_unfilled(const framing *frames);
/* Notes that bytes have been put there. False if the peer has broken the protocol. */
bool framing_note_received(framing *frames, size_t count);
/* Hands over the message that has arrived, if there is one. */
bool framing_take(framing *frames, byte_array *message);
bool framing_has_shaken_hands(const framing *frames);

/* Takes over the message, and queues it after the earlier ones. */
void framing_queue(framing *frames, byte_array message);
/* Gives the rest of the oldest frame, and returns how many parts that has; 0 if nothing waits. */
unsigned framing_unsent(const framing *frames, nng_iov parts[FRAME_PARTS]);
void framing_note_sent(framing *frames, size_t count);
/* Drops what waits to be sent, and all that is queued later. What the peer has sent can still be read. */
void framing_stop_sending(framing *frames);
send_backlog framing_backlog(const framing *frames);
