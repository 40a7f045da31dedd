/* Chunks of raw samples that wait to be imported, from a checkpoint or from shards. They come from outside,
 * so nothing in them is trusted. */
#pragma once

#include "bake/output/chunk.h"

typedef struct import_queue {
    ARRAY(blob *) chunks;
    uint32_t taken, ignored;
} import_queue;

/* Retains the chunk, unless it is malformed. */
void imports_add(import_queue *imports, blob *chunk);
uint64_t imports_size(const import_queue *imports);
/* Counts all that wait as ignored. */
void imports_drop(import_queue *imports);
void imports_free(import_queue *imports);

/* This stage imports one chunk, and returns whether that was the last. */
bool imports_take(import_queue *imports, chunk_identity *identity, integrator_layer_array layers);
