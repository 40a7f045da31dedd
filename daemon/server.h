/* The REP socket. Requests arrive on nng's threads and are handed to the loop, which answers each when it
 * likes; one that waits holds up no other. */
#pragma once

#include "protocol/protocol.h"

#include <nng/nng.h>
#include <uv.h>

typedef struct server server;
/* One request, until it is answered. */
typedef struct exchange exchange;

/* `request` lasts until the handler returns. */
typedef void request_handler(void *context, exchange *call, const msgpack_object *request);

server *server_create(uv_loop_t *loop, request_handler *handle, void *context);
/* Exchanges that were not answered end with it. The loop must run once more to free it. */
void server_close(server *front);
nng_socket server_socket(const server *front);

/* Names the connection that the request came over. */
int exchange_peer(const exchange *call);
/* True once that connection has closed. The exchange must still be answered, to be used again. */
bool exchange_is_abandoned(const exchange *call);
/* Ends the reply's map, sends it and frees it. */
void exchange_answer(exchange *call, writer *answer);
void exchange_refuse(exchange *call, const error *err);
