/* The daemon's connections, and the rules for dropping those that misbehave. A connection counts as a client
 * from its first request, if there is room for another. All calls are made on the loop. */
#pragma once

#include "daemon/common/log.h"
#include "daemon/common/options.h"
#include "daemon/sockets/routed_reply.h"
#include "transport/framed_stream.h"

#include <uv.h>

typedef struct clients clients;
typedef struct client client;

typedef struct clients_def {
    /* Is called for each message, in the order of its connection. The bytes last until it returns. */
    void (*receive)(void *context, client *sender, const byte_array *bytes);
    void *context;
    uv_async_t *departed; /* Is signalled whenever a client has gone. */
    const quotas *most;   /* Is read at each use, so a reload takes effect. */
    const logger *log;
} clients_def;

clients *clients_create(uv_loop_t *loop, const clients_def *def);
/* Closes every connection. The loop must run once more to free them. */
void clients_close(clients *all);
/* These take over a connection that a listener has accepted: one over the network, or an ipc socket that does
 * not block. */
void clients_add_remote(clients *all, nng_stream *bytes);
void clients_add_local(clients *all, int socket);
/* Writes an array that describes each client. */
void clients_write(const clients *all, const char *key, writer *out);

/* Counts a request, and refuses it if it comes from one client too many. Whatever the result, the client
 * stays valid until client_reply() has been called for the request, even if its connection closes. */
status client_begin_request(client *peer, error *err);
/* NULL ends the request without sending anything. */
void client_reply(client *peer, const routed_reply *reply);
void client_hang_up(client *peer);
/* A client that is retained stays valid after its connection has closed. */
client *client_retain(client *peer);
void client_release(client *peer);

int client_id(const client *peer);
bool client_has_gone(const client *peer);
/* The bytes of memory that its unanswered requests and unsent replies tie up. */
uint64_t client_backlog(const client *peer);
