/* The rule by which a tile drops its dimmest styles. */
#pragma once

#include "kernels/output/records.h"
#include "scene/result.h"

#include <stddef.h>

/* Clears `is_kept` for the dimmest of a tile's styled layers, for as long as their sum stays under the
 * threshold at every texel and in every channel. `spent` is what each block, row by row, has lost already. */
void discard_choose(const bake_tile *const *layers, size_t count, const float spent[TILE_BLOCK_COUNT],
                    float threshold, bool *is_kept);
