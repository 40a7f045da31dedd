/* Moves a resident scene's raw samples, in opaque pieces of a few megabytes. These calls block, and do not
 * ride out a restart. */
#pragma once

#include "client/lib/connection.h"

/* The bytes last until it returns. A failure ends the transfer. */
typedef status sample_sink(void *context, const void *data, size_t size, error *err);

/* Hands over each piece of the samples so far. */
status remote_get_samples(connection *link, const char *name, sample_sink *take, void *context, error *err);
/* The daemon takes the piece up once the scene has its preview, if it is of a scene with the same content. */
status remote_put_samples(connection *link, const char *name, const void *data, size_t size, error *err);
