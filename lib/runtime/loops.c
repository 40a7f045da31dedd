/* The loops that animate styles. */
#include "lumel_compositor.h"

#include <math.h>

/* A time this near to a step, in steps, is on it: 3 * 0.1 is not 0.3 in floating point. */
#define STEP_TOLERANCE 1e-5

lumel_loop lumel_default_loop(uint32_t style)
{
    static const uint8_t flicker[] = {255, 255, 0, 255, 0, 0, 128, 0, 255, 255};
    static const uint8_t pulse[] = {255, 245, 235, 225, 215, 225, 235, 245};
    static const uint8_t strobe[] = {0, 255, 0, 255};
    static const lumel_loop loops[LUMEL_STYLE_FIRST_SWITCHABLE] = {
        [LUMEL_STYLE_FLICKER] = {flicker, sizeof flicker},
        [LUMEL_STYLE_PULSE] = {pulse, sizeof pulse},
        [LUMEL_STYLE_STROBE] = {strobe, sizeof strobe},
    };
    return loops[style < LUMEL_STYLE_FIRST_SWITCHABLE ? style : LUMEL_STYLE_STATIC];
}

float lumel_loop_value(lumel_loop loop, double seconds)
{
    if (loop.count == 0)
        return 1;
    double place = isfinite(seconds * LUMEL_LOOP_RATE) ? seconds * LUMEL_LOOP_RATE : 0;
    double whole = floor(place + STEP_TOLERANCE);
    double share = place - whole > STEP_TOLERANCE ? place - whole : 0;
    double wrapped = fmod(whole, (double)loop.count);
    size_t step = (size_t)(wrapped < 0 ? wrapped + (double)loop.count : wrapped);
    double from = loop.steps[step];
    return (float)((from + (loop.steps[(step + 1) % loop.count] - from) * share) / UINT8_MAX);
}
