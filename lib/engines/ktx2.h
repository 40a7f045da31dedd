/* Light as KTX 2.0 textures, without supercompression. */
#pragma once

#include "engines/mips.h"

/* The largest value that both formats hold. */
#define KTX2_LARGEST 65408.0F

typedef enum ktx2_format {
    KTX2_RGB9E5,
    KTX2_BC6H,
} ktx2_format;

/* Fills an empty array with a file of the layer at each of the plan's levels, or as it is if the plan is
 * empty. */
void ktx2_encode(const float_image *layer, const mip_plan *plan, ktx2_format format, byte_array *file);
