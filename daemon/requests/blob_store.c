#include "daemon/requests/blob_store.h"

#include "device/host_memory.h"
#include "protocol/edits.h"
#include "protocol/protocol.h"

#include <string.h>

/* An array that is mentioned just before one sweep must survive that sweep, so it takes two. */
enum {
    SWEEPS_TO_LAPSE = 2
};

/* Spares are kept in two generations. The older one is dropped when the newer reaches this size or age. */
enum {
    SPARE_BYTES = 1 << 30,
    SPARE_SWEEPS = 24 * 60 * 60 * 1000 / BLOB_STORE_SWEEP_MS,
    /* A store of more than NOTABLE_BYTES keeps spares only while this multiple of its size is free. */
    ROOM_PER_SPARE_BYTE = 4,
    NOTABLE_BYTES = 16 << 20,
};

typedef struct upload {
    byte_array bytes; /* It grows as chunks arrive, so a false size reserves nothing. */
    uint64_t total;
    uint32_t sweeps;
} upload;

typedef ARRAY(content_hash) hash_array;

static void upload_drop(blob_store *store, content_hash hash)
{
    upload *partial = hash_map_get(&store->uploads, hash);
    store->bytes -= partial->bytes.count;
    free(partial->bytes.items);
    free(partial);
    hash_map_remove(&store->uploads, hash);
}

/* Removal moves a map's entries, so a walk that removes goes over a copy of its keys. */
static hash_array keys_of(const hash_map *map)
{
    hash_array keys = {0};
    for (const hash_entry *entry = NULL; (entry = hash_map_next(map, entry));)
        ARRAY_PUSH(keys, entry->key);
    return keys;
}

void blob_store_free(blob_store *store)
{
    hash_array keys = keys_of(&store->uploads);
    for (size_t i = 0; i < keys.count; i++)
        upload_drop(store, keys.items[i]);
    ARRAY_FREE(keys);
    hash_map_free(&store->uploads);
    hash_map_free(&store->promised);
    hash_map_free(&store->spares);
    hash_map_free(&store->older_spares);
    blob_map_free(&store->blobs);
}

blob *blob_store_promise(blob_store *store, content_hash hash)
{
    blob *bytes = hash_map_get(&store->blobs, hash);
    if (bytes)
        hash_map_insert(&store->promised, hash)->number = 0;
    return bytes;
}

void blob_store_add(blob_store *store, blob *bytes)
{
    if (!hash_map_find(&store->blobs, bytes->hash))
        store->bytes += bytes->size;
    blob_map_add(&store->blobs, bytes);
    blob_store_promise(store, bytes->hash);
}

static void spares_age(blob_store *store)
{
    hash_map_free(&store->older_spares);
    store->older_spares = store->spares;
    store->spares = (hash_map){0};
    store->spare_bytes = store->spare_sweeps = 0;
}

void blob_store_spare(blob_store *store, content_hash hash)
{
    const blob *bytes = hash_map_get(&store->blobs, hash);
    if (!bytes || bytes->size > SPARE_BYTES || hash_map_find(&store->spares, hash))
        return;
    if (store->spare_bytes + bytes->size > SPARE_BYTES)
        spares_age(store);
    hash_map_insert(&store->spares, hash);
    store->spare_bytes += bytes->size;
}

static bool blob_store_wants(const blob_store *store, content_hash hash)
{
    return hash_map_find(&store->promised, hash) || hash_map_find(&store->spares, hash) ||
           hash_map_find(&store->older_spares, hash);
}

static void blob_store_make_room(blob_store *store)
{
    spares_age(store);
    hash_map_free(&store->older_spares);
    blob_store_collect(store);
}

void blob_store_shed_spares(blob_store *store)
{
    if (store->spares.count + store->older_spares.count > 0 && store->bytes > NOTABLE_BYTES &&
        store->bytes > host_memory_room(host_memory_measure(0)) / ROOM_PER_SPARE_BYTE)
        blob_store_make_room(store);
}

/* Checks that `added` more bytes fit, of an array whose whole size is `total`. */
static status blob_store_reserve(blob_store *store, uint64_t total, uint64_t added, error *err)
{
    unsigned long long most = store->most_bytes ? store->most_bytes : LIMIT_STORE_BYTES;
    unsigned long long largest = store->most_upload_bytes ? store->most_upload_bytes : LIMIT_BLOB_BYTES;
    if (total > largest)
        return error_set(err, STATUS_LIMIT,
                         "an array of %llu bytes is past the limit of %llu (max-upload); split it",
                         (unsigned long long)total, largest);
    if (store->bytes + added > most || host_memory_check(added, "an array", &(error){0}) != STATUS_OK)
        blob_store_make_room(store);
    if (store->bytes + added > most)
        return error_set(
            err, STATUS_LIMIT,
            "the daemon would pass its limit of %llu bytes of arrays; close a scene, or raise max-arrays",
            most);
    return host_memory_check(added, "an array", err);
}

status blob_store_admit(blob_store *store, blob *bytes, error *err)
{
    if (hash_map_find(&store->blobs, bytes->hash))
        return STATUS_OK;
    TRY(blob_store_reserve(store, bytes->size, bytes->size, err));
    store->bytes += bytes->size;
    store->has_grown = true;
    blob_map_add(&store->blobs, bytes);
    return STATUS_OK;
}

static status upload_check(const upload_chunk *chunk, const upload *partial, error *err)
{
    unsigned long long arrived = partial && partial->total == chunk->total ? partial->bytes.count : 0;
    if (chunk->offset + chunk->size > chunk->total)
        return error_set(err, STATUS_INVALID, "a chunk ends past the size of its upload");
    if (chunk->offset > arrived)
        return error_set(err, STATUS_INVALID, "a chunk leaves a gap; the upload goes on at offset %llu",
                         arrived);
    return STATUS_OK;
}

static status upload_finish(blob_store *store, content_hash hash, upload *partial, error *err)
{
    blob *bytes = blob_adopt(memory_resize(partial->bytes.items, partial->total, 1), partial->total);
    partial->bytes.items = NULL;
    upload_drop(store, hash);
    bool honest = content_hash_equal(bytes->hash, hash);
    if (honest)
        blob_store_add(store, bytes);
    blob_release(bytes);
    store->has_grown = true;
    return honest
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "the upload does not match its hash, which must be XXH3-128");
}

status blob_store_upload(blob_store *store, const upload_chunk *chunk, uint64_t *received, error *err)
{
    const blob *whole = blob_store_promise(store, chunk->hash);
    if (whole) {
        *received = whole->size;
        return STATUS_OK;
    }
    /* An array that cannot fit is refused at its first chunk. */
    TRY(blob_store_reserve(store, chunk->total,
                           MAX(chunk->total - MIN(chunk->offset, chunk->total), chunk->size), err));
    upload *partial = hash_map_get(&store->uploads, chunk->hash);
    TRY(upload_check(chunk, partial, err));
    if (partial && partial->total != chunk->total)
        upload_drop(store, chunk->hash);
    hash_entry *entry = hash_map_insert(&store->uploads, chunk->hash);
    partial = entry->pointer = entry->pointer ? entry->pointer : NEW(upload, 1);
    partial->total = chunk->total;
    partial->sweeps = 0;

    *received = MAX(partial->bytes.count, chunk->offset + chunk->size);
    store->bytes += *received - partial->bytes.count;
    partial->bytes.items = memory_resize(partial->bytes.items, *received, 1);
    partial->bytes.capacity = *received;
    partial->bytes.count = *received;
    memcpy(partial->bytes.items + chunk->offset, chunk->data, chunk->size);
    return *received == partial->total ? upload_finish(store, chunk->hash, partial, err) : STATUS_OK;
}

void blob_store_collect(blob_store *store)
{
    hash_array keys = keys_of(&store->blobs);
    for (size_t i = 0; i < keys.count; i++) {
        blob *bytes = hash_map_get(&store->blobs, keys.items[i]);
        if (atomic_load(&bytes->references) > 1) {
            hash_map_remove(&store->promised, keys.items[i]);
        } else if (!blob_store_wants(store, keys.items[i])) {
            store->bytes -= bytes->size;
            blob_release(bytes);
            hash_map_remove(&store->blobs, keys.items[i]);
        }
    }
    ARRAY_FREE(keys);
    store->has_grown = false;
}

void blob_store_sweep(blob_store *store)
{
    hash_array keys = keys_of(&store->promised);
    for (size_t i = 0; i < keys.count; i++)
        if (++hash_map_find(&store->promised, keys.items[i])->number == SWEEPS_TO_LAPSE)
            hash_map_remove(&store->promised, keys.items[i]);
    ARRAY_FREE(keys);
    keys = keys_of(&store->uploads);
    for (size_t i = 0; i < keys.count; i++)
        if (++((upload *)hash_map_get(&store->uploads, keys.items[i]))->sweeps == SWEEPS_TO_LAPSE)
            upload_drop(store, keys.items[i]);
    ARRAY_FREE(keys);
    if (++store->spare_sweeps == SPARE_SWEEPS)
        spares_age(store);
    blob_store_collect(store);
}
