/* Accepts connections at the path of an ipc socket, on the loop. uv_listen() is not used, because it hangs up
 * on all who are waiting when the process is out of files. */
#pragma once

#include "daemon/sockets/clients.h"

typedef struct local_listener local_listener;

/* Replaces whatever is at the path, which must outlast the listener. The socket is its owner's alone. */
status local_listener_open(uv_loop_t *loop, const char *path, clients *peers, local_listener **opened,
                           error *err);
/* Removes the socket file, and accepts NULL. The loop must run once more to free it. */
void local_listener_close(local_listener *door);
