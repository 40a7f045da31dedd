#include "formats/gltf/meshopt_v1.h"

#include "base/maths.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Elements come in blocks. A block stores each byte of the element as a plane of its own, in groups of 16
 * deltas. Four planes make a channel, whose mode says how its deltas add up. */
enum {
    BLOCK_BYTES = 8192,
    BLOCK_ELEMENTS = 256,
    GROUP_ELEMENTS = 16,
    CHANNEL_BYTES = 4,
    CODES_A_BYTE = 4,
    SHORTEST_TAIL = 24,
    ROTATION_SHIFT = 4,
};

enum {
    PLANE_ZEROS = 2,
    PLANE_LITERAL = 3,
};

enum {
    CHANNEL_BYTE_DELTAS,
    CHANNEL_SHORT_DELTAS,
    CHANNEL_WORD_XOR,
};

typedef struct byte_stream {
    const uint8_t *at, *end;
    bool has_run_out;
} byte_stream;

/* Past the end it yields zeros. `size` is at most BLOCK_ELEMENTS. */
static const uint8_t *stream_take(byte_stream *stream, size_t size)
{
    static const uint8_t zeros[BLOCK_ELEMENTS] = {0};
    stream->has_run_out = stream->has_run_out || size > (size_t)(stream->end - stream->at);
    return stream->has_run_out ? zeros : (stream->at += size) - size;
}

/* Codes have two bits each, and the first is the lowest. */
static unsigned code_at(const uint8_t *codes, size_t index)
{
    return codes[index / CODES_A_BYTE] >> 2 * (index % CODES_A_BYTE) & 3;
}

/* A narrow delta that is all ones stands for a whole byte, which follows the group. */
static void group_decode(byte_stream *stream, unsigned bits, uint8_t *deltas)
{
    const uint8_t *packed = stream_take(stream, GROUP_ELEMENTS * bits / CHAR_BIT);
    unsigned ones = (1U << bits) - 1;
    for (unsigned i = 0; i < GROUP_ELEMENTS && bits > 0; i++) {
        unsigned place = i * bits % CHAR_BIT;
        unsigned delta = packed[i * bits / CHAR_BIT] >> (bits == 1 ? place : CHAR_BIT - bits - place) & ones;
        deltas[i] = delta == ones && bits < CHAR_BIT ? *stream_take(stream, 1) : (uint8_t)delta;
    }
}

/* The deltas start as zeros. */
static void plane_decode(byte_stream *stream, unsigned control, size_t count, uint8_t *deltas)
{
    static const unsigned widths[] = {0, 1, 2, 4, 8};
    if (control == PLANE_LITERAL) {
        memcpy(deltas, stream_take(stream, count), count);
    } else if (control != PLANE_ZEROS) {
        size_t groups = (count + GROUP_ELEMENTS - 1) / GROUP_ELEMENTS;
        const uint8_t *codes = stream_take(stream, (groups + CODES_A_BYTE - 1) / CODES_A_BYTE);
        for (size_t i = 0; i < groups; i++)
            group_decode(stream, widths[control + code_at(codes, i)], deltas + i * GROUP_ELEMENTS);
    }
}

static uint32_t channel_advance(uint32_t previous, uint32_t deltas, uint8_t mode)
{
    const unsigned word_bits = CHANNEL_BYTES * CHAR_BIT;
    unsigned rotation = mode >> ROTATION_SHIFT;
    if (code_at(&mode, 0) == CHANNEL_WORD_XOR)
        return previous ^ (deltas >> rotation | deltas << (word_bits - rotation) % word_bits);
    unsigned lane_bits = code_at(&mode, 0) == CHANNEL_BYTE_DELTAS ? CHAR_BIT : 2 * CHAR_BIT;
    uint32_t mask = (1U << lane_bits) - 1;
    uint32_t next = 0;
    for (unsigned shift = 0; shift < word_bits; shift += lane_bits) {
        uint32_t zigzag = deltas >> shift & mask;
        next |= (((previous >> shift) + (zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1)) & mask) << shift;
    }
    return next;
}

/* `previous` is the element before the block's first. */
static void block_decode(byte_stream *stream, const uint8_t *modes, const uint8_t *previous, size_t count,
                         size_t stride, uint8_t *target)
{
    const uint8_t *controls = stream_take(stream, stride / CODES_A_BYTE);
    for (size_t offset = 0; offset < stride; offset += CHANNEL_BYTES) {
        uint8_t planes[CHANNEL_BYTES][BLOCK_ELEMENTS] = {0};
        for (size_t i = 0; i < CHANNEL_BYTES; i++)
            plane_decode(stream, code_at(controls, offset + i), count, planes[i]);
        uint32_t value = 0;
        memcpy(&value, previous + offset, sizeof value);
        for (size_t i = 0; i < count; i++) {
            uint32_t deltas = 0;
            for (size_t k = 0; k < CHANNEL_BYTES; k++)
                deltas |= (uint32_t)planes[k][i] << k * CHAR_BIT;
            value = channel_advance(value, deltas, modes[offset / CHANNEL_BYTES]);
            memcpy(target + i * stride + offset, &value, sizeof value);
        }
    }
}

int meshopt_v1_decode_attributes(void *target, size_t count, size_t stride, const unsigned char *source,
                                 size_t size)
{
    /* The data ends with the element before the first, and then a mode for each channel. */
    size_t tail_size = stride + stride / CHANNEL_BYTES;
    if (size <= MAX(tail_size, SHORTEST_TAIL))
        return -1;
    const uint8_t *previous = source + size - tail_size;
    const uint8_t *modes = previous + stride;
    for (size_t i = 0; i < stride / CHANNEL_BYTES; i++)
        if (code_at(modes + i, 0) > CHANNEL_WORD_XOR)
            return -1;

    byte_stream stream = {source + 1, source + size - MAX(tail_size, SHORTEST_TAIL), false};
    size_t block_count = MIN(BLOCK_BYTES / stride / GROUP_ELEMENTS * GROUP_ELEMENTS, BLOCK_ELEMENTS);
    for (size_t first = 0; first < count && !stream.has_run_out; first += block_count) {
        uint8_t *block = (uint8_t *)target + first * stride;
        block_decode(&stream, modes, first ? block - stride : previous, MIN(block_count, count - first),
                     stride, block);
    }
    return stream.has_run_out || stream.at != stream.end ? -1 : 0;
}

/* Turns luma, orange and green chroma and alpha into RGBA. The highest set bit of alpha marks the precision.
 */
static void color_decode(int32_t values[4], int32_t largest)
{
    int32_t full = 1;
    while (full < values[3])
        full = 2 * full + 1;
    int32_t luma = values[0];
    int32_t orange = values[1] > largest / 2 ? values[1] - largest - 1 : values[1];
    int32_t green = values[2] > largest / 2 ? values[2] - largest - 1 : values[2];
    int32_t rgba[] = {luma + orange - green, luma + green, luma - orange - green,
                      (2 * values[3] & full) | (values[3] & 1)};
    for (size_t i = 0; i < 4; i++)
        values[i] = (int32_t)(((int64_t)CLAMP(rgba[i], 0, full) * largest + full / 2) / full);
}

void meshopt_v1_decode_colors(void *values, size_t count, size_t stride)
{
    size_t component_size = stride / 4;
    for (uint8_t *color = values; count > 0; count--, color += stride) {
        int32_t components[4] = {0};
        for (size_t i = 0; i < 4; i++)
            memcpy(&components[i], color + i * component_size, component_size);
        color_decode(components, component_size == 1 ? UINT8_MAX : UINT16_MAX);
        for (size_t i = 0; i < 4; i++)
            memcpy(color + i * component_size, &components[i], component_size);
    }
}
