/* Between linear light and sRGB bytes. */
#pragma once

#include "base/maths.h"

#include <stdint.h>

#define SRGB_SLOPE 12.92F
#define SRGB_OFFSET 0.055F
#define SRGB_EXPONENT 2.4F
#define SRGB_KNEE 0.0031308F /* in linear light */

/* Clamps to the range from 0 to 1. */
static inline uint8_t srgb_encode(float linear)
{
    float value = linear > 0 ? MIN(linear, 1) : 0;
    value = value <= SRGB_KNEE ? SRGB_SLOPE * value
                               : (1 + SRGB_OFFSET) * powf(value, 1 / SRGB_EXPONENT) - SRGB_OFFSET;
    return (uint8_t)lroundf(value * UINT8_MAX);
}

static inline float srgb_decode(uint8_t encoded)
{
    float value = (float)encoded / UINT8_MAX;
    return value <= SRGB_KNEE * SRGB_SLOPE ? value / SRGB_SLOPE
                                           : powf((value + SRGB_OFFSET) / (1 + SRGB_OFFSET), SRGB_EXPONENT);
}
