#include "client/lib/upload.h"

#include "protocol/edits.h"
#include "protocol/protocol.h"

enum {
    /* Parts are 40 KiB on average, so that naming one costs a thousandth of sending it. */
    LEAST_PART_BYTES = 8 << 10,
    MOST_PART_BYTES = 256 << 10,
    CUT_BITS = 15,
};

typedef ARRAY(blob *) blob_list;

static status upload_blob(connection *link, const blob *bytes, error *err)
{
    size_t offset = 0;
    do {
        size_t size = MIN(bytes->size - offset, LIMIT_CHUNK_BYTES);
        writer request = request_begin("upload", NULL);
        write_bytes(&request, "hash", bytes->hash.bytes, sizeof bytes->hash.bytes);
        write_unsigned(&request, "size", bytes->size);
        write_unsigned(&request, "offset", offset);
        write_borrowed(&request, "data", (const uint8_t *)bytes->data + offset, size);
        TRY(connection_call(link, &request, NULL, err));
        offset += size;
    } while (offset < bytes->size);
    return STATUS_OK;
}

/* How many of the first arrays fit into one request. */
static size_t batch_length(blob *const *arrays, size_t count)
{
    size_t length = 0;
    for (size_t size = 0; length < count && size + arrays[length]->size <= LIMIT_CHUNK_BYTES;)
        size += arrays[length++]->size;
    return length;
}

static status upload_batch(connection *link, blob *const *arrays, size_t count, error *err)
{
    writer request = request_begin("upload_many", NULL);
    write_array(&request, "arrays");
    for (size_t i = 0; i < count; i++)
        write_borrowed(&request, NULL, arrays[i]->data, arrays[i]->size);
    return connection_call(link, &request, NULL, err);
}

static status upload_list(connection *link, const blob_list *arrays, error *err)
{
    for (size_t done = 0; done < arrays->count;) {
        blob *const *next = arrays->items + done;
        size_t length = batch_length(next, arrays->count - done);
        TRY(length > 1 ? upload_batch(link, next, length, err) : upload_blob(link, *next, err));
        done += MAX(length, 1);
    }
    return STATUS_OK;
}

/* The list borrows from the map. */
static status missing_list(connection *link, const hash_map *blobs, blob_list *absent, error *err)
{
    if (blobs->count == 0)
        return STATUS_OK;
    writer request = request_begin("missing", NULL);
    write_array(&request, "hashes");
    for (const hash_entry *entry = NULL; (entry = hash_map_next(blobs, entry));)
        write_bytes(&request, NULL, entry->key.bytes, sizeof entry->key.bytes);
    reply answer;
    TRY(connection_call(link, &request, &answer, err));
    msgpack_object_array missing = value_array(value_member(&answer.parsed.root, "missing"));
    for (uint32_t i = 0; i < missing.size; i++) {
        content_hash hash;
        blob *bytes = value_hash(&missing.ptr[i], &hash) ? hash_map_get(blobs, hash) : NULL;
        if (bytes)
            ARRAY_PUSH(*absent, bytes);
    }
    reply_free(&answer);
    return STATUS_OK;
}

status upload_missing(connection *link, const hash_map *blobs, error *err)
{
    blob_list absent = {0};
    status result = missing_list(link, blobs, &absent, err);
    if (result == STATUS_OK)
        result = upload_list(link, &absent, err);
    ARRAY_FREE(absent);
    return result;
}

/* A part ends where a rolling hash of its last 64 bytes says so. Cuts thus move along with the content, and
 * an insertion changes only the part that it falls into. */
static size_t part_length(const uint8_t *data, size_t size)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    const int hash_bits = 64;
    size_t most = MIN(size, MOST_PART_BYTES);
    uint64_t rolling = 0;
    for (size_t i = LEAST_PART_BYTES; i < most; i++) {
        rolling = (rolling << 1) + (data[i] + 1U) * (data[i - 1] + 1U) * golden_ratio;
        if (rolling >> (hash_bits - CUT_BITS) == 0)
            return i;
    }
    return most;
}

static status upload_in_parts(connection *link, const blob *whole, error *err)
{
    hash_map parts = {0};
    writer request = request_begin("assemble", NULL);
    write_array(&request, "parts");
    for (size_t offset = 0; offset < whole->size;) {
        const uint8_t *start = (const uint8_t *)whole->data + offset;
        blob *part = blob_copy(start, part_length(start, whole->size - offset));
        write_bytes(&request, NULL, part->hash.bytes, sizeof part->hash.bytes);
        blob_map_add(&parts, part);
        offset += part->size;
        blob_release(part);
    }
    status result = upload_missing(link, &parts, err);
    if (result == STATUS_OK)
        result = connection_call(link, &request, NULL, err);
    writer_free(&request);
    blob_map_free(&parts);
    return result;
}

status upload_composite(connection *link, blob *whole, error *err)
{
    hash_map one = {0};
    blob_map_add(&one, whole);
    blob_list absent = {0};
    status result = missing_list(link, &one, &absent, err);
    bool splits = connection_is_network(link) && whole->size > LEAST_PART_BYTES;
    if (result == STATUS_OK && absent.count)
        result = splits ? upload_in_parts(link, whole, err) : upload_blob(link, whole, err);
    ARRAY_FREE(absent);
    blob_map_free(&one);
    return result;
}
