/* A connection on an ipc socket, which the loop reads and writes by itself. On one of nng's streams, each
 * part of a message would wake two more threads, and the socket would hold only a fifth of a preview. */
#pragma once

#include "daemon/sockets/routed_reply.h"
#include "transport/framing.h"

#include <uv.h>

typedef struct local_link local_link;

typedef struct local_link_def {
    int socket; /* It must not block, and is taken over. */
    uint64_t most_message_bytes;
    /* Is called on the loop when a message has arrived or the connection has ended. It must take the message
     * or close the link. */
    void (*notify)(void *context);
    void *context;
} local_link_def;

local_link *local_link_open(uv_loop_t *loop, const local_link_def *def);
/* Drops what has not been sent. The loop must run once more to free it. */
void local_link_close(local_link *link);

bool local_link_take(local_link *link, byte_array *message);
/* Sends at once as much of the reply as the socket will hold, and copies it only if some is left. */
void local_link_send(local_link *link, const routed_reply *reply);
send_backlog local_link_backlog(const local_link *link);
/* Gives the ids at the other end, or leaves them alone if the system does not tell. */
void local_link_identify(const local_link *link, uint64_t *process, uint64_t *user);
