/* Reads the raw samples back from the device, chunk by chunk. */
#pragma once

#include "bake/output/chunk.h"

/* `cursor` counts through each layer's blocks and then its probes. Returns NULL after the last chunk. */
blob *save_next_chunk(chunk_identity *identity, integrator_layer_array layers, uint64_t *cursor);
