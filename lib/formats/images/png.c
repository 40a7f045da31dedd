/* Writes PNG files. Strips of rows are deflated side by side, and each ends on a whole byte, so that together
 * they are one stream. */
#include "formats/images/image.h"

#include "base/parallel.h"

#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    STRIP_BYTES = 128 << 10,
    LEVEL = 4,
    MEMORY_LEVEL = 8,
    FLUSH_BYTES = 16, /* more than a flush adds to zlib's bound */
    FILTER_PAETH = 4,
    WORD_BYTES = 4,
};

typedef struct strip {
    byte_array deflated;
    size_t size; /* before that */
    uLong checksum;
} strip;

typedef struct deflating {
    const uint8_t *pixels;
    size_t channels, row_size, height, strip_rows;
    strip *strips;
} deflating;

static int paeth_predict(int left, int up, int corner)
{
    int to_left = abs(up - corner), to_up = abs(left - corner), to_corner = abs(left + up - 2 * corner);
    return to_left <= to_up && to_left <= to_corner ? left : to_up <= to_corner ? up : corner;
}

static void row_filter(const deflating *work, size_t y, uint8_t *filtered)
{
    const uint8_t *row = work->pixels + y * work->row_size, *above = y ? row - work->row_size : NULL;
    size_t step = work->channels;
    *filtered++ = FILTER_PAETH;
    for (size_t i = 0; i < step; i++)
        filtered[i] = (uint8_t)(row[i] - (above ? above[i] : 0));
    for (size_t i = step; i < work->row_size; i++)
        filtered[i] = (uint8_t)(row[i] - (above ? paeth_predict(row[i - step], above[i], above[i - step])
                                                : row[i - step]));
}

static void strip_deflate(void *context, size_t first, size_t end)
{
    const deflating *work = context;
    strip *part = &work->strips[first / work->strip_rows];
    part->size = (end - first) * (1 + work->row_size);
    uint8_t *filtered = NEW(uint8_t, part->size);
    for (size_t y = first; y < end; y++)
        row_filter(work, y, filtered + (y - first) * (1 + work->row_size));
    part->checksum = adler32_z(adler32(0, NULL, 0), filtered, part->size);

    z_stream stream = {.next_in = filtered, .avail_in = (uInt)part->size};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    stream.avail_out = (uInt)deflateBound(&stream, part->size) + FLUSH_BYTES;
    stream.next_out = ARRAY_RESERVE(part->deflated, stream.avail_out);
    deflate(&stream, end == work->height ? Z_FINISH : Z_SYNC_FLUSH);
    part->deflated.count = stream.total_out;
    deflateEnd(&stream);
    free(filtered);
}

static void word_put(uint8_t *place, size_t value)
{
    for (int i = WORD_BYTES; i-- > 0; value >>= CHAR_BIT)
        place[i] = (uint8_t)value;
}

static void chunk_append(byte_array *bytes, const char *type, const uint8_t *data, size_t size)
{
    uint8_t word[WORD_BYTES];
    word_put(word, size);
    byte_array_append(bytes, word, sizeof word);
    size_t start = bytes->count;
    byte_array_append(bytes, type, WORD_BYTES);
    byte_array_append(bytes, data, size);
    word_put(word, crc32_z(0, bytes->items + start, bytes->count - start));
    byte_array_append(bytes, word, sizeof word);
}

static void header_append(byte_array *bytes, uint32_t width, uint32_t height, int channels)
{
    static const char signature[] = "\x89PNG\r\n\x1a\n";
    static const uint8_t color_types[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6};
    byte_array_append(bytes, signature, strlen(signature));
    /* The size comes first, and the zeros are the only methods of compression and filtering, and no
     * interlace. */
    uint8_t header[] = {[2 * WORD_BYTES] = CHAR_BIT, color_types[channels], 0, 0, 0};
    word_put(header, width);
    word_put(header + WORD_BYTES, height);
    chunk_append(bytes, "IHDR", header, sizeof header);
}

void image_encode_png(const uint8_t *pixels, uint32_t width, uint32_t height, int channels, byte_array *bytes)
{
    static const uint8_t zlib_header[] = {0x78, 0x5e};
    size_t row_size = (size_t)width * (size_t)channels, strip_rows = STRIP_BYTES / row_size + 1;
    size_t strip_count = parallel_range_count(height, strip_rows);
    deflating work = {pixels, (size_t)channels, row_size, height, strip_rows, NEW(strip, strip_count)};
    parallel_ranges(height, strip_rows, strip_deflate, &work);

    byte_array stream = {0};
    byte_array_append(&stream, zlib_header, sizeof zlib_header);
    uLong checksum = adler32(0, NULL, 0);
    for (strip *part = work.strips; part < work.strips + strip_count; part++) {
        ARRAY_APPEND(stream, part->deflated);
        checksum = adler32_combine(checksum, part->checksum, (z_off_t)part->size);
        ARRAY_FREE(part->deflated);
    }
    ARRAY_RESIZE(stream, stream.count + WORD_BYTES);
    word_put(stream.items + stream.count - WORD_BYTES, checksum);

    header_append(bytes, width, height, channels);
    chunk_append(bytes, "IDAT", stream.items, stream.count);
    chunk_append(bytes, "IEND", NULL, 0);
    ARRAY_FREE(stream);
    free(work.strips);
}
