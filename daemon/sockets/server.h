/* Turns the clients' messages into requests for a handler, and routes each reply back. The handler answers
 * when it likes, so a request that waits holds up no other. All calls are made on the loop. */
#pragma once

#include "daemon/common/rate.h"
#include "daemon/sockets/clients.h"
#include "protocol/protocol.h"

typedef struct server server;
/* An exchange stands for one request until it is answered. */
typedef struct exchange exchange;

/* `request` lasts until the handler returns. */
typedef void request_handler(void *context, exchange *call, const msgpack_object *request);

typedef struct server_def {
    request_handler *handle;
    void *context;
    uv_async_t *departed; /* Is signalled whenever a client has gone. */
    const quotas *most;
    const logger *log;
} server_def;

typedef struct server_traffic {
    rate requests, bytes_received, bytes_sent;
} server_traffic;

server *server_create(uv_loop_t *loop, const server_def *def);
/* Frees the exchanges that were not answered too. The loop must run once more afterwards. */
void server_close(server *front);
clients *server_clients(const server *front);
server_traffic server_describe(const server *front);

const server *exchange_server(const exchange *call);
client *exchange_client(const exchange *call);
/* The bytes of replies that the request's client has yet to read. */
uint64_t exchange_backlog(const exchange *call);
/* The id of the connection that the request came over. */
int exchange_peer(const exchange *call);
/* True once that connection has closed. The exchange must still be answered, which frees it. */
bool exchange_is_abandoned(const exchange *call);
/* Ends the reply's map and sends it. Frees both the writer and the exchange. */
void exchange_answer(exchange *call, writer *answer);
void exchange_refuse(exchange *call, const error *err);
