/* A lumeld of this process's own, on a socket of its own. It ends when this process does, however that ends.
 */
#pragma once

#include "base/error.h"

typedef struct private_daemon private_daemon;

/* Starts the lumeld that lies beside this program, and does not wait for it. `device` is lumeld's --device,
 * and `store` its --state; either may be NULL. */
status private_daemon_start(const char *device, const char *store, private_daemon **started, error *err);
/* Waits until it listens. If it could not start, the message is its own. The URL lasts as long as it does. */
status private_daemon_url(private_daemon *child, const char **url, error *err);
/* If `err` says that the daemon cannot be reached, and it has ended, says how it ended instead. Accepts NULL.
 */
void private_daemon_explain(private_daemon *child, error *err);
/* Tells it to end, and does not wait. Accepts NULL. */
void private_daemon_dismiss(private_daemon *child);
/* Accepts NULL. */
void private_daemon_stop(private_daemon *child);
