#include "picture/bicubic.h"

#include "picture/surfaces.h"

enum {
    SIDE = 4,
    TAPS = SIDE * SIDE
};

/* The share of the skew that is taken off. A B-spline leaves a sixth of a step at the last texel before it,
 * where the skew is two thirds of the step. */
#define SHARPENING 0.25F
/* A squared skew of more variances than this comes from a texel with little weight. The correction then fades
 * with that weight, so that it does not set in abruptly. */
#define OUTLIER_VARIANCES 16

static void spline_weights(float share, float weights[SIDE])
{
    float rest = 1 - share;
    weights[0] = rest * rest * rest / 6;
    weights[1] = 2.0F / 3 - share * share * (1 - share / 2);
    weights[2] = 2.0F / 3 - rest * rest * (1 - rest / 2);
    weights[3] = share * share * share / 6;
}

/* The B-spline spreads an edge over the outer texels, which may lie behind a wall or in another chart, and a
 * clamp alone would cut that spread off in steps. Beside an edge the texels are skewed towards its far side,
 * so taking off some of the skew ends the spread before the clamp does. An even slope has no skew. */
static float spline_sharpened(const float values[TAPS], const float weights[TAPS])
{
    float mean = 0;
    float peak = 0;
    for (int i = 0; i < TAPS; i++) {
        mean += weights[i] * values[i];
        peak = MAX(peak, values[i]);
    }
    float variance = 0; /* this and the rest are relative to the peak, so that cubes do not overflow */
    float third_moment = 0;
    for (int i = 0; peak > 0 && i < TAPS; i++) {
        float deviation = (values[i] - mean) / peak;
        variance += weights[i] * deviation * deviation;
        third_moment += weights[i] * deviation * deviation * deviation;
    }
    if (!(variance > 0))
        return mean;
    float skew = third_moment / variance;
    return mean - peak * SHARPENING * skew / MAX(skew * skew / (OUTLIER_VARIANCES * variance), 1);
}

vec3 bicubic_sample(const float_image *page, vec2 place)
{
    vec2 first = {floorf(place.x - 0.5F), floorf(place.y - 0.5F)};
    float across[SIDE];
    float down[SIDE];
    spline_weights(place.x - 0.5F - first.x, across);
    spline_weights(place.y - 0.5F - first.y, down);
    float values[3][TAPS];
    float weights[TAPS];
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            const float *texel = page_texel(page, (vec2){first.x + (float)(x - 1), first.y + (float)(y - 1)});
            weights[y * SIDE + x] = across[x] * down[y];
            for (int channel = 0; channel < 3; channel++)
                values[channel][y * SIDE + x] = texel[channel];
        }
    }
    vec3 light;
    for (int channel = 0; channel < 3; channel++) {
        const float *upper = values[channel] + SIDE + 1;
        const float *lower = upper + SIDE;
        float least = MIN(MIN(upper[0], upper[1]), MIN(lower[0], lower[1]));
        float most = MAX(MAX(upper[0], upper[1]), MAX(lower[0], lower[1]));
        float value = spline_sharpened(values[channel], weights);
        light.axis[channel] = CLAMP(value, least, most);
    }
    return light;
}
