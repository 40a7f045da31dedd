/* The daemon's connections. One becomes a client with its first request, if there is room for another. Any
 * thread may make these calls. */
#pragma once

#include "daemon/common/log.h"
#include "protocol/writer.h"

#include <nng/nng.h>
#include <uv.h>

typedef struct clients clients;

/* `departed` is signalled whenever a client has gone. */
clients *clients_create(nng_socket socket, uv_async_t *departed, const logger *log);
/* Call it after the socket is closed. */
void clients_destroy(clients *all);
/* Those that are there already may stay. */
void clients_set_limit(clients *all, uint64_t most);

/* Call it for each request. It refuses a client too many, and hangs up on one that does not read its replies.
 */
status clients_admit(clients *all, nng_pipe pipe, error *err);
/* Adds to the memory that a connection ties up in unanswered requests and unsent replies, or takes from it.
 */
void clients_note_backlog(clients *all, nng_pipe pipe, int64_t bytes);
uint64_t clients_backlog(clients *all, nng_pipe pipe);

bool clients_has(clients *all, nng_pipe pipe);
/* Whether a client that this endpoint accepted is still there. */
bool clients_came_by(clients *all, nng_listener endpoint);
/* Writes an array that describes each client. */
void clients_write(clients *all, const char *key, writer *out);
