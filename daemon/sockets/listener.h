/* The addresses that the daemon listens at. nng 1.5 can stop accepting for good after a peer connects and
 * closes at once, so each is dialled now and then, and starts afresh if it lets nobody in. */
#pragma once

#include "daemon/sockets/server.h"

#include <nng/nng.h>
#include <uv.h>

typedef struct listeners listeners;

listeners *listeners_create(uv_loop_t *loop, const server *front, const logger *log);
/* Ends the dialling, for when connections can no longer be closed. */
void listeners_stop_checking(listeners *doors);
/* Call it after the socket is closed. The loop must run once more to free it. */
void listeners_close(listeners *doors);

/* Accepts ipc://, which only this user and the chosen group may open, and tcp:// on the loopback address.
 * `chosen` must outlive the listeners. */
status listeners_add(listeners *doors, const char *url, const options *chosen, error *err);
