#include "bake/scene/image_pyramid.h"

#include "bake/scene/images.h"

#define MOST_LEVELS 32
/* The pyramids of this many pixels take about 90 megabytes. */
#define MOST_CACHED_PIXELS (1 << 25)
/* A rectangle is read at the finest level at which it is no more than this many cells long. */
#define CELLS_ACROSS 4
/* Its ends and the image's edges can cut those cells into this many pieces. */
#define MOST_TAPS (CELLS_ACROSS + 8)
/* In pixels: bilinear filtering reaches half a pixel beyond the one that a point lies in. The rest covers
 * rounding. */
#define FILTER_MARGIN 0.51
/* In pixels: the kernels clamp a texture coordinate to this. */
#define LARGEST_COORDINATE 1e9

struct image_pyramid {
    const scene_image *image;
    pixel_measure measure;
    float byte_values[4][SRGB_TABLE_SIZE]; /* by channel: what each byte adds to the weighted sum */
    /* A cell of level n covers 2^n pixels each way, or fewer at the edge. Level 0 is the image itself. */
    moments *levels[MOST_LEVELS];
};

static uint32_t level_side(uint32_t pixels, uint32_t level)
{
    return ((pixels - 1) >> level) + 1;
}

static inline float pixel_value(const image_pyramid *pyramid, size_t index)
{
    const pixel_measure *measure = &pyramid->measure;
    float sum = 0;
    if (pyramid->image->format == IMAGE_LINEAR) {
        const float *color = (const float *)pyramid->image->pixels->data + 3 * index;
        sum = measure->weights[3];
        for (int channel = 0; channel < 3; channel++)
            sum += measure->weights[channel] * MAX(color[channel], 0);
    } else {
        const uint8_t *bytes = (const uint8_t *)pyramid->image->pixels->data + 4 * index;
        sum = pyramid->byte_values[0][bytes[0]] + pyramid->byte_values[1][bytes[1]] +
              pyramid->byte_values[2][bytes[2]] + pyramid->byte_values[3][bytes[3]];
    }
    return measure->cutoff > 0 ? (float)(sum >= measure->cutoff) : sum;
}

static inline moments cell_read(const image_pyramid *pyramid, uint32_t level, uint32_t x, uint32_t y)
{
    size_t index = (size_t)y * level_side(pyramid->image->width, level) + x;
    if (level)
        return pyramid->levels[level][index];
    float value = pixel_value(pyramid, index);
    return (moments){value, value * value};
}

static void level_build(image_pyramid *pyramid, uint32_t level)
{
    const scene_image *image = pyramid->image;
    uint32_t width = level_side(image->width, level), height = level_side(image->height, level);
    uint32_t last_x = level_side(image->width, level - 1) - 1,
             last_y = level_side(image->height, level - 1) - 1;
    moments *cell = pyramid->levels[level] = NEW(moments, (size_t)width * height);
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++, cell++) {
            moments sum = {0};
            for (uint32_t i = 0; i < 4; i++) {
                moments part =
                    cell_read(pyramid, level - 1, MIN(2 * x + i % 2, last_x), MIN(2 * y + i / 2, last_y));
                sum.mean += part.mean, sum.mean_square += part.mean_square;
            }
            *cell = (moments){sum.mean / 4, sum.mean_square / 4};
        }
    }
}

const image_pyramid *pyramid_cache_get(pyramid_cache *cache, const scene_image *image, pixel_measure measure)
{
    content_hash key =
        content_hash_join(content_hash_of_text(image->item.id), content_hash_of(&measure, sizeof measure));
    hash_entry *entry = hash_map_insert(&cache->pyramids, key);
    if (entry->pointer)
        return entry->pointer;
    image_pyramid *pyramid = entry->pointer = NEW(image_pyramid, 1);
    cache->pixel_count += (size_t)image->width * image->height;
    pyramid->image = image;
    pyramid->measure = measure;
    for (int byte = 0; byte < SRGB_TABLE_SIZE; byte++) {
        float linear = images_linear((uint8_t)byte);
        for (int channel = 0; channel < 4; channel++)
            pyramid->byte_values[channel][byte] =
                measure.weights[channel] * (channel < 3 ? linear : (float)byte / UINT8_MAX);
    }
    for (uint32_t level = 1; level_side(MAX(image->width, image->height), level - 1) > 1; level++)
        level_build(pyramid, level);
    return pyramid;
}

void pyramid_cache_free(pyramid_cache *cache)
{
    for (hash_entry *entry = NULL; (entry = hash_map_next(&cache->pyramids, entry));) {
        image_pyramid *pyramid = entry->pointer;
        for (int level = 0; level < MOST_LEVELS; level++)
            free(pyramid->levels[level]);
        free(pyramid);
    }
    hash_map_free(&cache->pyramids);
    cache->pixel_count = 0;
}

void pyramid_cache_trim(pyramid_cache *cache)
{
    if (cache->pixel_count > MOST_CACHED_PIXELS)
        pyramid_cache_free(cache);
}

/* One side of a rectangle, in pixels. It is at most one period long, unless the texture is clamped. */
typedef struct span {
    double low, high;
    int64_t size; /* of the image */
    word edge;
} span;

static span span_make(double low, double high, uint32_t size, word edge)
{
    span side = {CLAMP(low, -LARGEST_COORDINATE, LARGEST_COORDINATE) - FILTER_MARGIN,
                 CLAMP(high, -LARGEST_COORDINATE, LARGEST_COORDINATE) + FILTER_MARGIN, size, edge};
    if (edge != EDGE_CLAMP && side.high - side.low >= (edge == EDGE_MIRROR ? 2.0 : 1.0) * size)
        side.low = 0, side.high = size;
    return side;
}

/* Returns the length of the part of a span over which the pixels differ. */
static double span_length(const span *side)
{
    double size = (double)side->size;
    return side->edge == EDGE_CLAMP ? CLAMP(side->high, 0, size) - CLAMP(side->low, 0, size)
                                    : side->high - side->low;
}

typedef struct tap {
    uint32_t cell;
    float weight;
} tap;

/* Returns the cell that a coordinate wraps to, and gives `end` the coordinate at which another one begins. */
static uint32_t span_cell(const span *side, uint32_t level, int64_t at, double *end)
{
    if (side->edge == EDGE_CLAMP && (at < 0 || at >= side->size)) {
        *end = at < 0 ? 0 : INFINITY;
        return at < 0 ? 0 : (uint32_t)(side->size - 1) >> level;
    }
    int64_t period = side->edge == EDGE_MIRROR ? 2 * side->size : side->size;
    int64_t phase = at >= 0 && at < period ? at : (at % period + period) % period;
    bool is_mirrored = phase >= side->size;
    int64_t pixel = is_mirrored ? period - 1 - phase : phase, cell = pixel >> level;
    *end = (double)(at + (is_mirrored ? pixel + 1 - (cell << level)
                                      : MIN((cell + 1) << level, side->size) - pixel));
    return (uint32_t)cell;
}

/* Lists the cells under a span, with the share of it that each covers, and returns their number. */
static int span_taps(const span *side, uint32_t level, tap taps[MOST_TAPS])
{
    int count = 0;
    double at = side->low;
    while (at < side->high && count < MOST_TAPS) {
        double end;
        uint32_t cell = span_cell(side, level, (int64_t)floor(at), &end);
        taps[count++] = (tap){cell, (float)((MIN(end, side->high) - at) / (side->high - side->low))};
        at = end;
    }
    return count;
}

moments image_pyramid_measure(const image_pyramid *pyramid, const double low[2], const double high[2],
                              const word edges[2])
{
    const scene_image *image = pyramid->image;
    span across = span_make(low[0], high[0], image->width, edges[0]);
    span down = span_make(low[1], high[1], image->height, edges[1]);
    uint32_t level = 0;
    while ((double)((uint64_t)CELLS_ACROSS << level) < MAX(span_length(&across), span_length(&down)))
        level++;

    tap columns[MOST_TAPS], rows[MOST_TAPS];
    int column_count = span_taps(&across, level, columns), row_count = span_taps(&down, level, rows);
    moments sum = {0};
    for (int row = 0; row < row_count; row++) {
        for (int column = 0; column < column_count; column++) {
            moments cell = cell_read(pyramid, level, columns[column].cell, rows[row].cell);
            float weight = rows[row].weight * columns[column].weight;
            sum.mean += weight * cell.mean, sum.mean_square += weight * cell.mean_square;
        }
    }
    return sum;
}
