/* Half floats that are finite and not negative, as light is. These conversions have no branch that a compiler
 * cannot turn into vector code, and meet no subnormal float, which is slow or, in many games, flushed to 0.
 */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#define HALF_LARGEST 65504.0F
#define HALF_LARGEST_BITS 0x7bff
#define HALF_LEAST_NORMAL 0x1p-14F
#define HALF_MANTISSA_SHIFT 13          /* from a half's place to a float's */
#define HALF_EXPONENT_SHIFT (112 << 23) /* between the two biases, in a float's bits */
/* Brighter light is clamped, so that no product overflows. */
#define LIGHT_CEILING 1e30F

static inline float float_min(float a, float b)
{
    return a < b ? a : b;
}

/* `b` if either is not a number. */
static inline float float_max(float a, float b)
{
    return a > b ? a : b;
}

static inline float float_of_bits(int32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline int32_t bits_of_float(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Read as a normal number, a subnormal half lands halfway between its value and the least normal one. */
static inline float half_decode(uint16_t half)
{
    float as_normal = float_of_bits((half << HALF_MANTISSA_SHIFT) + HALF_EXPONENT_SHIFT);
    return float_min(as_normal, as_normal + as_normal - HALF_LEAST_NORMAL);
}

/* Rounds to nearest, ties to even. The value is from 0 to HALF_LARGEST. Adding a power of two, whose last
 * place is the half's, has the processor do the rounding. */
static inline uint16_t half_encode(float value)
{
    const int32_t exponent_mask = 0x7f800000;
    const int32_t least = bits_of_float(HALF_LEAST_NORMAL);
    int32_t power = bits_of_float(float_max(value, HALF_LEAST_NORMAL)) & exponent_mask;
    int32_t rounder = power + (HALF_MANTISSA_SHIFT << 23);
    int32_t steps = bits_of_float(value + float_of_bits(rounder)) - rounder;
    return (uint16_t)(((power - least) >> HALF_MANTISSA_SHIFT) + steps);
}

/* The least power of two, from 1 up, that brings `peak` within a half's range. */
static inline float half_scale_for(float peak)
{
    float scale = 1;
    while (float_min(peak, LIGHT_CEILING) > HALF_LARGEST * scale)
        scale *= 2;
    return scale;
}
