/* The addresses at which the daemon accepts connections. A socket file that is deleted is made again. */
#pragma once

#include "daemon/sockets/clients.h"

typedef struct listeners listeners;

/* The accepted connections go to `peers`. */
listeners *listeners_create(uv_loop_t *loop, clients *peers, const logger *log);
/* The loop must run once more to free them. */
void listeners_close(listeners *doors);

/* Accepts ipc://, which only this user and the chosen group may open, tls+tcp://, and plain tcp:// on the
 * loopback address. `chosen` must outlive the listeners. */
status listeners_add(listeners *doors, const char *url, const options *chosen, error *err);
