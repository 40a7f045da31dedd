/* Encodes blocks of BC6H, unsigned. */
#pragma once

#include "base/maths.h"

#include <stdint.h>

enum {
    BC6H_SIDE = 4,
    BC6H_TEXELS = BC6H_SIDE * BC6H_SIDE,
    BC6H_BYTES = 16,
};

/* Texels run row by row, with values from 0 to 65504. The error that is made least is relative, and counts
 * only the texels whose bits are set in `needed`. */
void bc6h_encode(const vec3 texels[BC6H_TEXELS], uint16_t needed, uint8_t block[BC6H_BYTES]);
