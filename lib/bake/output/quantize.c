#include "bake/output/quantize.h"

#include "runtime/halves.h"

#include <float.h>

void quantize_tile(bake_tile *tile, float tolerance)
{
    float most_step = MIN(2 * tolerance / tile->scale, HALF_LARGEST);
    if (most_step < FLT_MIN)
        return;
    /* The last place of this float is the step: a power of two, so that a multiple of it is a half still. */
    float rounder = ldexpf(1, ilogbf(most_step) + FLT_MANT_DIG - 1);
    float values[TILE_HALVES];
    for (size_t i = 0; i < TILE_HALVES; i++)
        values[i] = float_min(half_decode(tile->halves[i]) + rounder - rounder, HALF_LARGEST);
    for (size_t i = 0; i < TILE_HALVES; i++)
        tile->halves[i] = half_encode(values[i]);
}
