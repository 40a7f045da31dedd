#include "daemon/requests/reuse.h"

#include "device/host_memory.h"
#include "protocol/edits.h"
#include "protocol/protocol.h"

/* Stores the array as an upload, so that the same limits apply. */
static status array_store(blob_store *store, const void *data, size_t size, content_hash *hash, error *err)
{
    *hash = content_hash_of(data, size);
    return blob_store_upload(store, &(upload_chunk){*hash, size, 0, data, size}, &(uint64_t){0}, err);
}

status reuse_upload_many(blob_store *store, const msgpack_object *request, error *err)
{
    const msgpack_object *given = value_member(request, "arrays");
    msgpack_object_array arrays = value_array(given);
    bool is_sound = given && given->type == MSGPACK_OBJECT_ARRAY && arrays.size <= LIMIT_PARTS;
    for (uint32_t i = 0; is_sound && i < arrays.size; i++)
        is_sound = arrays.ptr[i].type == MSGPACK_OBJECT_BIN;
    if (!is_sound)
        return error_set(err, STATUS_INVALID, "upload_many needs \"arrays\": up to %d values that are bytes",
                         LIMIT_PARTS);
    for (uint32_t i = 0; i < arrays.size; i++)
        TRY(array_store(store, arrays.ptr[i].via.bin.ptr, arrays.ptr[i].via.bin.size, &(content_hash){0},
                        err));
    return STATUS_OK;
}

static status upload_find(blob_store *store, const msgpack_object *name, const blob **found, error *err)
{
    content_hash hash;
    if (!value_hash(name, &hash))
        return error_set(err, STATUS_INVALID, "a hash must be 16 bytes or 32 hexadecimal digits");
    *found = blob_store_promise(store, hash);
    return *found
               ? STATUS_OK
               : error_set(err, STATUS_NOT_FOUND, "the daemon holds no array of that hash; upload it first");
}

/* Nothing is copied until the whole is known to fit. */
static status parts_join(blob_store *store, msgpack_object_array parts, byte_array *whole, error *err)
{
    const blob *part = NULL;
    uint64_t size = 0;
    for (uint32_t i = 0; i < parts.size; i++) {
        TRY(upload_find(store, &parts.ptr[i], &part, err));
        size += part->size;
    }
    if (size > LIMIT_BLOB_BYTES)
        return error_set(err, STATUS_LIMIT, "the parts add up to more than the limit of %d bytes",
                         LIMIT_BLOB_BYTES);
    /* The joined array is copied once more as it enters the store. */
    TRY(host_memory_check(2 * size, "the assembled array", err));
    ARRAY_RESERVE(*whole, size + 1);
    for (uint32_t i = 0; i < parts.size; i++) {
        TRY(upload_find(store, &parts.ptr[i], &part, err));
        byte_array_append(whole, part->data, part->size);
        blob_store_spare(store, part->hash);
    }
    return STATUS_OK;
}

status reuse_assemble(blob_store *store, const msgpack_object *request, writer *answer, error *err)
{
    msgpack_object_array parts = value_array(value_member(request, "parts"));
    if (parts.size == 0 || parts.size > LIMIT_PARTS)
        return error_set(err, STATUS_INVALID, "assemble needs \"parts\": the hashes of 1 to %d uploads",
                         LIMIT_PARTS);
    byte_array whole = {0};
    content_hash hash;
    status result = parts_join(store, parts, &whole, err);
    if (result == STATUS_OK)
        result = array_store(store, whole.items, whole.count, &hash, err);
    if (result == STATUS_OK)
        write_bytes(answer, "hash", hash.bytes, sizeof hash.bytes);
    ARRAY_FREE(whole);
    return result;
}

/* Estimates the memory that the items and arrays made from a value will take. */
static uint64_t value_cost(const msgpack_object *value)
{
    const uint64_t bytes_per_member = 128;
    uint64_t bytes = value->type == MSGPACK_OBJECT_BIN ? value->via.bin.size : sizeof(float);
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_ARRAY && i < value->via.array.size; i++)
        bytes += value_cost(&value->via.array.ptr[i]);
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        bytes += bytes_per_member + value_cost(&value->via.map.ptr[i].val);
    return bytes;
}

static status edits_commit_within_memory(blob_store *store, const msgpack_object *edits, const scene *base,
                                         scene **next, error *err)
{
    TRY(host_memory_check(edits ? value_cost(edits) : 0, "the edit", err));
    return edits_commit(edits, &store->blobs, base, next, err);
}

status reuse_commit_edits(blob_store *store, const msgpack_object *request, const scene *base, scene **next,
                          error *err)
{
    const msgpack_object *edits = value_member(request, "edits");
    const msgpack_object *name = value_member(request, "edits_hash");
    if (value_is_nil(name))
        return edits_commit_within_memory(store, edits, base, next, err);
    if (!value_is_nil(edits))
        return error_set(err, STATUS_INVALID,
                         "the request gives both \"edits\" and \"edits_hash\"; drop one");
    const blob *packed = NULL;
    TRY(upload_find(store, name, &packed, err));
    if (packed->size > LIMIT_MESSAGE_BYTES)
        return error_set(err, STATUS_LIMIT, "edits of %zu bytes are past the limit of %d; split them",
                         packed->size, LIMIT_MESSAGE_BYTES);
    message parsed;
    TRY(message_parse(packed->data, packed->size, &parsed, err));
    status result = edits_commit_within_memory(store, &parsed.root, base, next, err);
    if (result == STATUS_OK)
        blob_store_spare(store, packed->hash);
    message_free(&parsed);
    return result;
}

void reuse_keep_scene(blob_store *store, const scene *snapshot)
{
    hash_map used = {0};
    blob_map_add_scene(&used, snapshot);
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&used, entry));)
        blob_store_spare(store, entry->key);
    blob_map_free(&used);
}
