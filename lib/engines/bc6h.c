/* BC6H interpolates the bits of half floats, so all of this works on those bits, which are nearly a
 * logarithm. A block is one line through colour space, or two for a shape that divides it, as where two
 * charts meet. */
#include "engines/bc6h.h"

#include "base/memory.h"
#include "runtime/halves.h"

#include <float.h>
#include <limits.h>
#include <string.h>

/* A mean squared error, in steps of a half float, that no second line is tried for: about half a percent. */
#define GOOD_ENOUGH 150.0F

enum {
    ALL_TEXELS = 0xFFFF,
    HALF_MANTISSA_BITS = 10,
    HALF_LEAST_EXPONENT = -14,
    FULL_BITS = 16, /* of an endpoint, once the decoder has widened it */
    WEIGHT_ONE = 64,
    FINISH_FACTOR = 31, /* over WEIGHT_ONE, takes a widened value to a half's bits */
    SHAPE_BITS = 5,
    SHAPES_TRIED = 3,
    POWER_STEPS = 4,
    MOST_RUNS = 24,
};

/* The endpoints: W to X is the first line, and Y to Z the second. */
enum {
    W,
    X,
    Y,
    Z,
    ENDPOINTS
};
enum {
    R,
    G,
    B
};

/* So many bits of a channel of an endpoint, from `first` up. */
typedef struct bit_run {
    uint8_t channel, endpoint, first, count;
} bit_run;

typedef struct mode {
    uint8_t code, code_bits, lines;
    uint8_t bits;       /* of W */
    uint8_t delta_bits; /* of the others, which count from W unless they have as many bits */
    bit_run runs[MOST_RUNS];
} mode;

/* clang-format off */
#define WHOLE_W(bits) {R, W, 0, bits}, {G, W, 0, bits}, {B, W, 0, bits}
#define TAIL_OF_5 {R, X, 0, 5}, {G, Z, 4, 1}, {G, Y, 0, 4}, {G, X, 0, 5}, {B, Z, 0, 1}, {G, Z, 0, 4}, \
    {B, X, 0, 5}, {B, Z, 1, 1}, {B, Y, 0, 4}, {R, Y, 0, 5}, {B, Z, 2, 1}, {R, Z, 0, 5}, {B, Z, 3, 1}
#define TAIL_OF_6 {R, X, 0, 6}, {G, Y, 0, 4}, {G, X, 0, 6}, {G, Z, 0, 4}, {B, X, 0, 6}, {B, Y, 0, 4}, \
    {R, Y, 0, 6}, {R, Z, 0, 6}

/* Seven of the format's fourteen, which between them cover every range. */
static const mode modes[] = {
    {0x03, 5, 1, 10, 10, {WHOLE_W(10), {R, X, 0, 10}, {G, X, 0, 10}, {B, X, 0, 10}}},
    {0x07, 5, 1, 11, 9, {WHOLE_W(10), {R, X, 0, 9}, {R, W, 10, 1}, {G, X, 0, 9}, {G, W, 10, 1},
                         {B, X, 0, 9}, {B, W, 10, 1}}},
    {0x0B, 5, 1, 12, 8, {WHOLE_W(10), {R, X, 0, 8}, {R, W, 11, 1}, {R, W, 10, 1}, {G, X, 0, 8}, {G, W, 11, 1},
                         {G, W, 10, 1}, {B, X, 0, 8}, {B, W, 11, 1}, {B, W, 10, 1}}},
    {0x00, 2, 2, 10, 5, {{G, Y, 4, 1}, {B, Y, 4, 1}, {B, Z, 4, 1}, WHOLE_W(10), TAIL_OF_5}},
    {0x0E, 5, 2, 9, 5, {{R, W, 0, 9}, {B, Y, 4, 1}, {G, W, 0, 9}, {G, Y, 4, 1}, {B, W, 0, 9}, {B, Z, 4, 1},
                        TAIL_OF_5}},
    {0x01, 2, 2, 7, 6, {{G, Y, 5, 1}, {G, Z, 4, 2}, {R, W, 0, 7}, {B, Z, 0, 2}, {B, Y, 4, 1}, {G, W, 0, 7},
                        {B, Y, 5, 1}, {B, Z, 2, 1}, {G, Y, 4, 1}, {B, W, 0, 7}, {B, Z, 3, 1}, {B, Z, 5, 1},
                        {B, Z, 4, 1}, TAIL_OF_6}},
    {0x1E, 5, 2, 6, 6, {{R, W, 0, 6}, {G, Z, 4, 1}, {B, Z, 0, 2}, {B, Y, 4, 1}, {G, W, 0, 6}, {G, Y, 5, 1},
                        {B, Y, 5, 1}, {B, Z, 2, 1}, {G, Y, 4, 1}, {B, W, 0, 6}, {G, Z, 5, 1}, {B, Z, 3, 1},
                        {B, Z, 5, 1}, {B, Z, 4, 1}, TAIL_OF_6}},
};

/* The texels of the second line, and the one of them whose index lacks its top bit, as texel 0's does. */
static const struct {
    uint16_t texels;
    uint8_t anchor;
} shapes[] = {
    {0xCCCC, 15}, {0x8888, 15}, {0xEEEE, 15}, {0xECC8, 15}, {0xC880, 15}, {0xFEEC, 15}, {0xFEC8, 15}, {0xEC80, 15},
    {0xC800, 15}, {0xFFEC, 15}, {0xFE80, 15}, {0xE800, 15}, {0xFFE8, 15}, {0xFF00, 15}, {0xFFF0, 15}, {0xF000, 15},
    {0xF710, 15}, {0x008E, 2},  {0x7100, 8},  {0x08CE, 2},  {0x008C, 2},  {0x7310, 8},  {0x3100, 8},  {0x8CCE, 15},
    {0x088C, 2},  {0x3110, 8},  {0x6666, 2},  {0x366C, 2},  {0x17E8, 8},  {0x0FF0, 8},  {0x718E, 2},  {0x399C, 2},
};
/* clang-format on */

typedef struct source {
    vec3 texels[BC6H_TEXELS]; /* as the bits of halves */
    unsigned needed;
} source;

typedef struct line {
    vec3 ends[2];
    float cost; /* the squared error to be expected with few indices */
} line;

typedef struct encoding {
    const mode *form;
    size_t shape;
    int endpoints[ENDPOINTS][3];
    uint8_t indices[BC6H_TEXELS];
    float error;
} encoding;

static float half_bits(float value)
{
    int exponent = value > 0 ? MAX(ilogbf(value), HALF_LEAST_EXPONENT) : HALF_LEAST_EXPONENT;
    float bits = ldexpf(value, HALF_MANTISSA_BITS - exponent) +
                 (float)((exponent - HALF_LEAST_EXPONENT) << HALF_MANTISSA_BITS);
    return CLAMP(bits, 0, HALF_LARGEST_BITS);
}

static int index_bits(const mode *form)
{
    return form->lines == 1 ? 4 : 3;
}

/* Along the principal axis of the needed ones of `texels`, and from the end that is nearer to the anchor. */
static line line_fit(const source *block, unsigned texels, int anchor)
{
    vec3 offsets[BC6H_TEXELS];
    int count = 0;
    vec3 mean = {0};
    unsigned chosen = texels & block->needed ? texels & block->needed : block->needed;
    for (int i = 0; i < BC6H_TEXELS; i++)
        if (chosen >> i & 1)
            mean = vec3_add(mean, offsets[count++] = block->texels[i]);
    mean = vec3_scale(mean, 1.0F / (float)count);
    vec3 axis = {0};
    for (int i = 0; i < count; i++) {
        offsets[i] = vec3_subtract(offsets[i], mean);
        axis = vec3_largest(offsets[i]) > vec3_largest(axis) ? offsets[i] : axis;
    }
    for (int step = 0; step < POWER_STEPS; step++) {
        vec3 next = {0};
        for (int i = 0; i < count; i++)
            next = vec3_add(next, vec3_scale(offsets[i], vec3_dot(offsets[i], axis)));
        axis = vec3_normalize(next);
    }

    float low = 0, high = 0, cost = 0;
    for (int i = 0; i < count; i++) {
        float along = vec3_dot(offsets[i], axis);
        low = MIN(low, along);
        high = MAX(high, along);
        cost += vec3_dot(offsets[i], offsets[i]) - along * along;
    }
    const float rounding = 1.0F / (12 * 7 * 7); /* the variance of rounding to the nearest of 8 steps */
    bool is_reversed = vec3_dot(vec3_subtract(block->texels[anchor], mean), axis) > (low + high) / 2;
    return (line){{vec3_add(mean, vec3_scale(axis, is_reversed ? high : low)),
                   vec3_add(mean, vec3_scale(axis, is_reversed ? low : high))},
                  cost + rounding * (float)count * (high - low) * (high - low)};
}

static int endpoint_widen(int value, int bits)
{
    const int full = (1 << FULL_BITS) - 1;
    return value == 0 ? 0 : value == (1 << bits) - 1 ? full : ((value << FULL_BITS) + (full + 1) / 2) >> bits;
}

static void endpoints_quantize(const line *lines, encoding *result)
{
    const mode *form = result->form;
    int reach = form->delta_bits < form->bits ? 1 << (form->delta_bits - 1) : 1 << form->bits;
    for (int end = 0; end < 2 * form->lines; end++) {
        for (int channel = 0; channel < 3; channel++) {
            float wide = lines[end / 2].ends[end % 2].axis[channel] * WEIGHT_ONE / FINISH_FACTOR;
            int value = CLAMP((int)wide >> (FULL_BITS - form->bits), 0, (1 << form->bits) - 1);
            int base = end == W ? value : result->endpoints[W][channel];
            result->endpoints[end][channel] = CLAMP(value, base - reach, base + reach - 1);
        }
    }
}

/* Chooses the indices of the texels of the line that starts at the endpoint `start`. */
static void indices_choose(const source *block, unsigned texels, int anchor, int start, encoding *result)
{
    int count = 1 << index_bits(result->form);
    vec3 palette[BC6H_TEXELS];
    for (int channel = 0; channel < 3; channel++) {
        int from = endpoint_widen(result->endpoints[start][channel], result->form->bits);
        int to = endpoint_widen(result->endpoints[start + 1][channel], result->form->bits);
        for (int i = 0; i < count; i++) {
            int weight = (WEIGHT_ONE * i + (count - 1) / 2) / (count - 1);
            int mixed = (from * (WEIGHT_ONE - weight) + to * weight + WEIGHT_ONE / 2) / WEIGHT_ONE;
            int finished = mixed * FINISH_FACTOR / WEIGHT_ONE;
            palette[i].axis[channel] = (float)finished;
        }
    }
    for (int texel = 0; texel < BC6H_TEXELS; texel++) {
        if (!(texels >> texel & 1))
            continue;
        float least = FLT_MAX;
        for (int i = 0; i < (texel == anchor ? count / 2 : count); i++) {
            vec3 miss = vec3_subtract(palette[i], block->texels[texel]);
            if (vec3_dot(miss, miss) < least) {
                least = vec3_dot(miss, miss);
                result->indices[texel] = (uint8_t)i;
            }
        }
        result->error += block->needed >> texel & 1 ? least : 0;
    }
}

/* Tries every mode of so many lines. */
static void modes_try(const source *block, const line *lines, int line_count, size_t shape, encoding *best)
{
    unsigned second = line_count == 2 ? shapes[shape].texels : 0;
    for (const mode *form = modes; form < modes + COUNT_OF(modes); form++) {
        if (form->lines != line_count)
            continue;
        encoding trial = {form, .shape = shape};
        endpoints_quantize(lines, &trial);
        indices_choose(block, ALL_TEXELS & ~second, 0, W, &trial);
        if (second && trial.error < best->error)
            indices_choose(block, second, shapes[shape].anchor, Y, &trial);
        if (trial.error < best->error)
            *best = trial;
    }
}

static void shapes_try(const source *block, encoding *best)
{
    line lines[COUNT_OF(shapes)][2];
    float costs[COUNT_OF(shapes)];
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        lines[i][0] = line_fit(block, ALL_TEXELS & ~shapes[i].texels, 0);
        lines[i][1] = line_fit(block, shapes[i].texels, shapes[i].anchor);
        costs[i] = lines[i][0].cost + lines[i][1].cost;
    }
    for (int attempt = 0; attempt < SHAPES_TRIED; attempt++) {
        size_t cheapest = 0;
        for (size_t i = 1; i < COUNT_OF(shapes); i++)
            cheapest = costs[i] < costs[cheapest] ? i : cheapest;
        costs[cheapest] = FLT_MAX;
        modes_try(block, lines[cheapest], 2, cheapest, best);
    }
}

static void bits_put(uint8_t *block, int *place, unsigned value, int count)
{
    for (int i = 0; i < count; i++, ++*place)
        block[*place / CHAR_BIT] |= (uint8_t)((value >> i & 1) << (*place % CHAR_BIT));
}

static void encoding_write(const encoding *chosen, uint8_t *block)
{
    const mode *form = chosen->form;
    int place = 0;
    memset(block, 0, BC6H_BYTES);
    bits_put(block, &place, form->code, form->code_bits);
    for (const bit_run *run = form->runs; run < form->runs + MOST_RUNS; run++) {
        int value = chosen->endpoints[run->endpoint][run->channel];
        if (run->endpoint != W && form->delta_bits < form->bits)
            value -= chosen->endpoints[W][run->channel];
        bits_put(block, &place, (unsigned)value >> run->first, run->count);
    }
    if (form->lines == 2)
        bits_put(block, &place, (unsigned)chosen->shape, SHAPE_BITS);
    for (int texel = 0; texel < BC6H_TEXELS; texel++) {
        bool is_anchor = texel == 0 || (form->lines == 2 && texel == shapes[chosen->shape].anchor);
        bits_put(block, &place, chosen->indices[texel], index_bits(form) - is_anchor);
    }
}

void bc6h_encode(const vec3 texels[BC6H_TEXELS], uint16_t needed, uint8_t block[BC6H_BYTES])
{
    source given = {.needed = needed ? needed : ALL_TEXELS};
    int count = 0;
    for (int i = 0; i < BC6H_TEXELS; i++) {
        given.texels[i] = vec3_make(half_bits(texels[i].x), half_bits(texels[i].y), half_bits(texels[i].z));
        count += needed >> i & 1;
    }
    encoding best = {modes, .error = FLT_MAX};
    line whole = line_fit(&given, ALL_TEXELS, 0);
    modes_try(&given, &whole, 1, 0, &best);
    if (needed && best.error > GOOD_ENOUGH * (float)count)
        shapes_try(&given, &best);
    encoding_write(&best, block);
}
