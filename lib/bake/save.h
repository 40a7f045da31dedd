/* Reads a level's raw samples back from the device, piece by piece. */
#pragma once

#include "bake/edit.h"
#include "base/blob.h"

/* `cursor` counts through each layer's blocks and then its probes. NULL after the last piece. */
blob *save_next_piece(level *world, uint64_t *cursor);
