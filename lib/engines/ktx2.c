#include "engines/ktx2.h"

#include "base/parallel.h"
#include "engines/bc6h.h"

#include <string.h>

enum {
    VULKAN_RGB9E5 = 123,
    VULKAN_BC6H = 143,
    MANTISSA_BITS = 9,
    EXPONENT_BITS = 5,
    EXPONENT_BIAS = 15,

    /* Of the Khronos data format descriptor. */
    DESCRIPTOR_VERSION = 2,
    MODEL_RGB = 1,
    MODEL_BC6H = 133,
    PRIMARIES_BT709 = 1,
    TRANSFER_LINEAR = 1,
    SAMPLE_EXPONENT = 0x20,
    SAMPLE_FLOAT = 0x80,
    FLOAT_ONE = 0x3F800000,
    RGB9E5_UPPER = 8448,
};

typedef struct ktx2_header {
    char identifier[12];
    uint32_t format, type_size, width, height, depth, layers, faces, levels, supercompression;
    uint32_t descriptor_start, descriptor_size, keys_start, keys_size;
    uint64_t global_start, global_size;
} ktx2_header;

typedef struct ktx2_level {
    uint64_t start, size, plain_size;
} ktx2_level;

typedef struct descriptor_sample {
    uint16_t first_bit;
    uint8_t last_bit; /* counted from the first */
    uint8_t channel;
    uint32_t position, lower, upper;
} descriptor_sample;

typedef struct descriptor {
    uint32_t total_size, vendor;
    uint16_t version, block_size;
    uint8_t model, primaries, transfer, flags;
    uint8_t last_texel[4], plane_bytes[8];
    descriptor_sample samples[6];
} descriptor;

typedef struct block_job {
    const float_image *image;
    const uint32_t *charts; /* NULL: every texel is needed */
    uint8_t *blocks;
} block_job;

static uint32_t rgb9e5_encode(const float *color)
{
    const float least = ldexpf(1, -EXPONENT_BIAS - 1);
    float largest = MAX(MAX(color[0], color[1]), MAX(color[2], least));
    int power = ilogbf(largest) + 1;
    if (lroundf(ldexpf(largest, MANTISSA_BITS - power)) == 1 << MANTISSA_BITS)
        power++;
    uint32_t packed = (uint32_t)(power + EXPONENT_BIAS) << 3 * MANTISSA_BITS;
    for (int i = 0; i < 3; i++)
        packed |= (uint32_t)lroundf(ldexpf(color[i], MANTISSA_BITS - power)) << i * MANTISSA_BITS;
    return packed;
}

static size_t blocks_across(uint32_t texels)
{
    return (texels + BC6H_SIDE - 1) / BC6H_SIDE;
}

static void block_row_encode(void *context, size_t row)
{
    const block_job *job = context;
    const float_image *image = job->image;
    for (size_t column = 0; column < blocks_across(image->width); column++) {
        vec3 texels[BC6H_TEXELS];
        uint16_t needed = 0;
        for (size_t i = 0; i < BC6H_TEXELS; i++) {
            size_t index = MIN(row * BC6H_SIDE + i / BC6H_SIDE, image->height - 1) * image->width +
                           MIN(column * BC6H_SIDE + i % BC6H_SIDE, image->width - 1);
            memcpy(&texels[i], image->pixels + index * IMAGE_CHANNELS, sizeof texels[i]);
            needed |= (uint16_t)((!job->charts || job->charts[index] != NO_CHART) << i);
        }
        bc6h_encode(texels, needed, job->blocks + (row * blocks_across(image->width) + column) * BC6H_BYTES);
    }
}

static void level_append(const float_image *image, const uint32_t *charts, ktx2_format format,
                         byte_array *file)
{
    if (format == KTX2_RGB9E5) {
        for (size_t i = 0; i < (size_t)image->width * image->height; i++)
            byte_array_append(file, &(uint32_t){rgb9e5_encode(image->pixels + i * IMAGE_CHANNELS)},
                              sizeof(uint32_t));
        return;
    }
    size_t start = file->count;
    ARRAY_RESIZE(*file, start + blocks_across(image->width) * blocks_across(image->height) * BC6H_BYTES);
    parallel_run(blocks_across(image->height), block_row_encode,
                 &(block_job){image, charts, file->items + start});
}

static descriptor format_describe(ktx2_format format)
{
    descriptor result = {
        .version = DESCRIPTOR_VERSION, .primaries = PRIMARIES_BT709, .transfer = TRANSFER_LINEAR};
    descriptor_sample *sample = result.samples;
    if (format == KTX2_BC6H) {
        result.model = MODEL_BC6H;
        result.last_texel[0] = result.last_texel[1] = BC6H_SIDE - 1;
        result.plane_bytes[0] = BC6H_BYTES;
        *sample++ = (descriptor_sample){0, 8 * BC6H_BYTES - 1, SAMPLE_FLOAT, .upper = FLOAT_ONE};
    } else {
        result.model = MODEL_RGB;
        result.plane_bytes[0] = sizeof(uint32_t);
        for (int i = 0; i < 3; i++) {
            *sample++ = (descriptor_sample){i * MANTISSA_BITS, MANTISSA_BITS - 1, i, .upper = RGB9E5_UPPER};
            *sample++ = (descriptor_sample){3 * MANTISSA_BITS, EXPONENT_BITS - 1, i | SAMPLE_EXPONENT,
                                            .lower = EXPONENT_BIAS, .upper = (1 << EXPONENT_BITS) - 1};
        }
    }
    result.total_size = (uint32_t)((char *)sample - (char *)&result);
    result.block_size = (uint16_t)(result.total_size - sizeof result.total_size);
    return result;
}

void ktx2_encode(const float_image *layer, const mip_plan *plan, ktx2_format format, byte_array *file)
{
    static const char writer[] = "KTXwriter\0Lumel";
    descriptor described = format_describe(format);
    ktx2_header header = {
        .identifier = {'\xAB', 'K', 'T', 'X', ' ', '2', '0', '\xBB', '\r', '\n', '\x1A', '\n'},
        .format = format == KTX2_BC6H ? VULKAN_BC6H : VULKAN_RGB9E5,
        .type_size = format == KTX2_BC6H ? 1 : sizeof(uint32_t),
        .width = layer->width,
        .height = layer->height,
        .faces = 1,
        .levels = (uint32_t)MAX(plan->levels.count, 1),
        .descriptor_size = described.total_size,
        .keys_size = sizeof(uint32_t) + sizeof writer};
    header.descriptor_start = sizeof header + header.levels * sizeof(ktx2_level);
    header.keys_start = header.descriptor_start + header.descriptor_size;
    byte_array_append(file, &header, sizeof header);
    ARRAY_RESIZE(*file, header.descriptor_start);
    byte_array_append(file, &described, described.total_size);
    byte_array_append(file, &(uint32_t){sizeof writer}, sizeof(uint32_t));
    byte_array_append(file, writer, sizeof writer);

    for (size_t level = header.levels; level-- > 0;) { /* the smallest comes first */
        byte_array_align(file, described.plane_bytes[0]);
        ktx2_level entry = {.start = file->count};
        float_image smaller = level ? mip_level_make(plan, level, layer) : (float_image){0};
        level_append(level ? &smaller : layer, plan->levels.count ? plan->levels.items[level].charts : NULL,
                     format, file);
        free(smaller.pixels);
        entry.size = entry.plain_size = file->count - entry.start;
        memcpy(file->items + sizeof header + level * sizeof entry, &entry, sizeof entry);
    }
}
