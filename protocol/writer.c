#include "protocol/writer.h"

#include <limits.h>
#include <msgpack.h>
#include <string.h>

/* Maps and arrays always get the header with a 32-bit count, which is filled in when they end. */
enum {
    TAG_ARRAY_32 = 0xdd,
    TAG_MAP_32 = 0xdf,
    COUNT_BYTES = 4,
};

static int writer_append(void *destination, const char *data, size_t size)
{
    byte_array_append(&((writer *)destination)->bytes, data, size);
    return 0;
}

/* Writes the key, counts the value that is about to follow, and yields a packer for it. */
static msgpack_packer writer_next(writer *out, const char *key)
{
    if (key)
        write_text(out, NULL, key);
    if (out->open.count)
        out->open.items[out->open.count - 1].values++;
    return (msgpack_packer){.data = out, .callback = writer_append};
}

static void writer_borrow(writer *out, const void *data, size_t size)
{
    ARRAY_RESERVE(out->bytes, 1); /* a loan may be all that there is, and memcpy() takes no NULL */
    if (size)
        ARRAY_PUSH(out->loans, (writer_loan){out->bytes.count, data, size});
    out->borrowed += size;
}

void writer_free(writer *out)
{
    free(out->bytes.items);
    free(out->open.items);
    free(out->loans.items);
    *out = (writer){0};
}

size_t writer_size(const writer *out)
{
    return out->bytes.count + out->borrowed;
}

size_t writer_piece_count(const writer *out)
{
    return 2 * out->loans.count + 1;
}

writer_piece writer_piece_at(const writer *out, size_t index)
{
    const writer_loan *loans = out->loans.items;
    size_t loan = index / 2;
    if (index % 2)
        return (writer_piece){loans[loan].data, loans[loan].size};
    size_t start = loan ? loans[loan - 1].place : 0;
    size_t end = loan < out->loans.count ? loans[loan].place : out->bytes.count;
    return (writer_piece){out->bytes.items + start, end - start};
}

void writer_gather(const writer *out, void *destination)
{
    uint8_t *next = destination;
    for (size_t i = 0; i < writer_piece_count(out); i++) {
        writer_piece piece = writer_piece_at(out, i);
        next = (uint8_t *)memcpy(next, piece.data, piece.size) + piece.size;
    }
}

static void writer_open(writer *out, const char *key, bool is_map)
{
    writer_next(out, key);
    ARRAY_PUSH(out->open, (writer_container){.header = out->bytes.count, .is_map = is_map});
    const uint8_t header[1 + COUNT_BYTES] = {is_map ? TAG_MAP_32 : TAG_ARRAY_32};
    writer_append(out, (const char *)header, sizeof header);
}

void write_map(writer *out, const char *key)
{
    writer_open(out, key, true);
}

void write_array(writer *out, const char *key)
{
    writer_open(out, key, false);
}

void write_end(writer *out)
{
    writer_container ended = out->open.items[--out->open.count];
    uint32_t count = ended.is_map ? ended.values / 2 : ended.values;
    for (size_t i = COUNT_BYTES; i > 0; i--, count >>= CHAR_BIT)
        out->bytes.items[ended.header + i] = (uint8_t)count;
}

void write_end_to(writer *out, size_t depth)
{
    while (out->open.count > depth)
        write_end(out);
}

void write_nil(writer *out, const char *key)
{
    msgpack_packer packer = writer_next(out, key);
    msgpack_pack_nil(&packer);
}

void write_flag(writer *out, const char *key, bool value)
{
    msgpack_packer packer = writer_next(out, key);
    (value ? msgpack_pack_true : msgpack_pack_false)(&packer);
}

void write_unsigned(writer *out, const char *key, uint64_t value)
{
    msgpack_packer packer = writer_next(out, key);
    msgpack_pack_uint64(&packer, value);
}

void write_signed(writer *out, const char *key, int64_t value)
{
    msgpack_packer packer = writer_next(out, key);
    msgpack_pack_int64(&packer, value);
}

void write_number(writer *out, const char *key, double value)
{
    msgpack_packer packer = writer_next(out, key);
    if ((float)value == value)
        msgpack_pack_float(&packer, (float)value);
    else
        msgpack_pack_double(&packer, value);
}

void write_floats(writer *out, const char *key, const float *values, size_t count)
{
    write_array(out, key);
    for (size_t i = 0; i < count; i++)
        write_number(out, NULL, values[i]);
    write_end(out);
}

void write_text(writer *out, const char *key, const char *text)
{
    msgpack_packer packer = writer_next(out, key);
    if (text)
        msgpack_pack_str_with_body(&packer, text, strlen(text));
    else
        msgpack_pack_nil(&packer);
}

void write_bytes(writer *out, const char *key, const void *data, size_t size)
{
    msgpack_packer packer = writer_next(out, key);
    msgpack_pack_bin_with_body(&packer, data, size);
}

void write_borrowed(writer *out, const char *key, const void *data, size_t size)
{
    msgpack_packer packer = writer_next(out, key);
    msgpack_pack_bin(&packer, size);
    writer_borrow(out, data, size);
}

void write_parsed(writer *out, const char *key, const msgpack_object *value)
{
    msgpack_packer packer = writer_next(out, key);
    msgpack_pack_object(&packer, *value);
}

void write_nested(writer *out, const char *key, const writer *value)
{
    writer_next(out, key);
    writer_borrow(out, value->bytes.items, value->bytes.count);
}

void write_texts(writer *out, const char *key, const text_array *texts)
{
    write_array(out, key);
    for (size_t i = 0; i < texts->count; i++)
        write_text(out, NULL, texts->items[i]);
    write_end(out);
}
