/* One address that the daemon listens at. nng 1.5 can stop accepting for good after a peer connects and
 * closes at once, so a listener dials itself now and then, and starts afresh if that fails. */
#pragma once

#include "base/error.h"

#include <nng/nng.h>

typedef struct listener listener;

#define LISTENER_CHECK_MS 2000

/* Accepts ipc://, which only this user may open, and tcp:// on the loopback address. */
status listener_open(nng_socket socket, const char *url, listener **opened, error *err);
/* Call it after the socket is closed. */
void listener_close(listener *door);

/* Call it every LISTENER_CHECK_MS. */
void listener_check(listener *door);
