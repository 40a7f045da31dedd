/* The large arrays that clients can name by hash. One stays while a scene holds it, and for some minutes
 * after a client last mentioned it; a spare stays longer, while there is room. */
#pragma once

#include "base/error.h"
#include "base/hash_map.h"

/* Zeroed, it is empty. */
typedef struct blob_store {
    hash_map blobs;
    hash_map promised; /* to a client that has yet to use them: the number of sweeps since */
    hash_map uploads;  /* that are not whole yet */
    hash_map spares, older_spares;
    uint64_t spare_bytes;                   /* of the newer ones */
    uint32_t spare_sweeps;                  /* since they began */
    uint64_t bytes;                         /* of blobs and uploads */
    uint64_t most_bytes, most_upload_bytes; /* in all, and of one; 0: the protocol's limits */
    bool has_grown;                         /* since the last collection */
} blob_store;

typedef struct upload_chunk {
    content_hash hash;
    uint64_t total, offset;
    const void *data;
    size_t size;
} upload_chunk;

#define BLOB_STORE_SWEEP_MS 300000

void blob_store_free(blob_store *store);

/* The blob, which is then kept for a while; or NULL. */
blob *blob_store_promise(blob_store *store, content_hash hash);
/* Adds and promises. */
void blob_store_add(blob_store *store, blob *bytes);
/* Adds an array that came by another way than an upload, if the limits allow. */
status blob_store_admit(blob_store *store, blob *bytes, error *err);
/* Chunks come in order; one that came before is harmless. `received` is how much of the blob is here. */
status blob_store_upload(blob_store *store, const upload_chunk *chunk, uint64_t *received, error *err);

/* Keeps the blob, if it is here, for a day or two, unless newer spares or a full store push it out. */
void blob_store_spare(blob_store *store, content_hash hash);
/* Drops the spares if the host is short of memory. Call it before a request that may need much. */
void blob_store_shed_spares(blob_store *store);

/* Drops what no scene holds, no client was promised, and is no spare. */
void blob_store_collect(blob_store *store);
/* Also lets old promises and abandoned uploads lapse. Call it every BLOB_STORE_SWEEP_MS. */
void blob_store_sweep(blob_store *store);
