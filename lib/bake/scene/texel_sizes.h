/* Measures how large the texels of each triangle are, since a shape's charts can differ in density. */
#pragma once

#include "kernels/scene/records.h"

#include <stdint.h>

/* Sets each triangle's `texel_size`. It is `usual`, but for the triangles of much coarser charts, which get
 * their chart's, up to `largest`. */
void texel_sizes_measure(triangle_record *triangles, uint32_t count, float usual, float largest);
