/* Neighbouring floats share their high bytes, which zstd alone makes little of. So the bytes are first dealt
 * into planes, each of which then holds one byte of one channel, as differences. */
#include "protocol/compression.h"

#include <zstd.h>

enum {
    PLANES = 8, /* a texel of a tile */
    ZSTD_LEVEL = 1,
    LEAST_REPLY_BYTES = 1024,
};

static void planes_split(const uint8_t *data, size_t size, uint8_t *planes)
{
    for (size_t plane = 0; plane < PLANES; plane++)
        for (size_t i = plane; i < size; i += PLANES)
            *planes++ = (uint8_t)(data[i] - (i < PLANES ? 0 : data[i - PLANES]));
}

static void planes_join(const uint8_t *planes, size_t size, uint8_t *data)
{
    for (size_t plane = 0; plane < PLANES; plane++) {
        uint8_t sum = 0;
        for (size_t i = plane; i < size; i += PLANES)
            data[i] = sum += *planes++;
    }
}

byte_array compression_pack(const void *data, size_t size)
{
    uint8_t *planes = NEW(uint8_t, size);
    planes_split(data, size, planes);
    byte_array packed = {0};
    ARRAY_RESERVE(packed, ZSTD_compressBound(size));
    packed.count = ZSTD_compress(packed.items, packed.capacity, planes, size, ZSTD_LEVEL);
    if (ZSTD_isError(packed.count))
        memory_exhausted();
    free(planes);
    return packed;
}

status compression_unpack(const void *packed, size_t size, size_t limit, byte_array *data, error *err)
{
    /* zstd reports a bad frame as a size that is larger than any limit. */
    unsigned long long claimed = ZSTD_getFrameContentSize(packed, size);
    uint8_t *planes = claimed <= limit ? NEW(uint8_t, claimed) : NULL;
    bool is_sound = planes && ZSTD_decompress(planes, claimed, packed, size) == claimed;
    if (is_sound) {
        ARRAY_RESIZE(*data, claimed);
        planes_join(planes, claimed, data->items);
    }
    free(planes);
    return is_sound ? STATUS_OK : error_set(err, STATUS_INVALID, "the compressed data is damaged");
}

bool compression_is_asked_for(const msgpack_object *request)
{
    return value_is_text(value_member(request, "compress"), COMPRESSION_NAME);
}

void compression_wrap_reply(writer *answer)
{
    size_t size = writer_size(answer);
    if (size < LEAST_REPLY_BYTES || size > LIMIT_BLOB_BYTES)
        return;
    uint8_t *plain = NEW(uint8_t, size);
    writer_gather(answer, plain);
    byte_array packed = compression_pack(plain, size);
    free(plain);
    if (packed.count < size) {
        writer_free(answer);
        write_map(answer, NULL);
        write_bytes(answer, COMPRESSION_NAME, packed.items, packed.count);
        write_end(answer);
    }
    ARRAY_FREE(packed);
}
