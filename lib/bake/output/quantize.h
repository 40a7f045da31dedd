/* Most texels of a styled layer are dim, and a half float keeps eleven bits of each, which no file can
 * compress. Rounding them to a step that is far too small to see halves a layer's size. */
#pragma once

#include "scene/result.h"

/* This fraction of the discard threshold is left for rounding the layers that a tile keeps. */
#define QUANTIZE_SHARE 0.125F

/* Moves no value by more than `tolerance`, in lux. */
void quantize_tile(bake_tile *tile, float tolerance);
