/* The daemon's server and service inside this process. It bakes one scene, "baked", from resident.json, so
 * that polls and samples meet real light; other scenes are accepted and never baked, which would take too
 * long. */
#pragma once

#include "protocol/reader.h"

/* Starts it the first time. Waits for the reply, except to a poll. */
void inner_daemon_ask(const msgpack_object *request);
/* Closes the other scenes and forgets all uploads, so that one input does not bear on the next. */
void inner_daemon_reset(void);
