/* With `--private`, the daemon listens in a folder of its own, prints the address for its parent, and stops
 * when the parent's end of standard input closes. */
#pragma once

#include "daemon/sockets/listener.h"

/* A zeroed one is not open. */
typedef struct private_socket {
    char *folder;
    uv_poll_t lifeline; /* The owner of the loop closes this handle. */
} private_socket;

status private_socket_open(private_socket *own, uv_loop_t *loop, listeners *doors, const options *chosen,
                           error *err);
/* Call it after the listeners are closed. */
void private_socket_remove(private_socket *own);
