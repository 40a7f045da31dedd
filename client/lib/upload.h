/* Gives a daemon the arrays that it lacks, and no others. These calls block. */
#pragma once

#include "base/hash_map.h"
#include "client/lib/connection.h"

/* `blobs` is a map of them, by hash. */
status upload_missing(connection *link, const hash_map *blobs, error *err);

/* For an array that holds many things of which few change at a time, such as a scene's file. Over a network,
 * only the stretches that the daemon has not seen in an earlier one are sent. */
status upload_composite(connection *link, blob *whole, error *err);
