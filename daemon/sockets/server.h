/* The REP socket. Requests arrive on nng's threads and are handed to the loop, which answers each when it
 * likes; one that waits holds up no other. */
#pragma once

#include "daemon/common/options.h"
#include "daemon/common/rate.h"
#include "daemon/sockets/clients.h"
#include "protocol/protocol.h"

#include <nng/nng.h>
#include <uv.h>

typedef struct server server;
/* One request, until it is answered. */
typedef struct exchange exchange;

/* `request` lasts until the handler returns. */
typedef void request_handler(void *context, exchange *call, const msgpack_object *request);

typedef struct server_def {
    request_handler *handle;
    void *context;
    uv_async_t *departed; /* is signalled whenever a client has gone */
    const quotas *most;
    const logger *log;
} server_def;

typedef struct server_traffic {
    rate requests, bytes_received, bytes_sent;
} server_traffic;

server *server_create(uv_loop_t *loop, const server_def *def);
/* Exchanges that were not answered end with it. The loop must run once more to free it. False if nng has
 * hung: the loop and the listeners must then be left as they are. */
bool server_close(server *front);
nng_socket server_socket(const server *front);
clients *server_clients(const server *front);
server_traffic server_describe(const server *front);

const server *exchange_server(const exchange *call);
/* The bytes of replies that its connection has yet to read. */
uint64_t exchange_backlog(const exchange *call);
/* Names the connection that the request came over. */
int exchange_peer(const exchange *call);
/* True once that connection has closed. The exchange must still be answered, to be used again. */
bool exchange_is_abandoned(const exchange *call);
/* Ends the reply's map, sends it and frees it. */
void exchange_answer(exchange *call, writer *answer);
void exchange_refuse(exchange *call, const error *err);
