/* Carries the requests of the editor's pages to the daemon, and the replies back. */
#pragma once

#include "client/cli/view_requests.h"
#include "client/cli/view_site.h"

typedef struct bridge bridge;

/* Serves on threads of its own, which use the subject's job until it stops. If that job's private daemon
 * ends, it starts another. */
bridge *bridge_start(const site *web, const view_subject *subject);
/* Closes the site's socket, and waits for an export that is being written. */
void bridge_stop(bridge *relay);
