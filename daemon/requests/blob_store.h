/* Holds the large arrays that clients can name by hash. An array stays while a scene uses it, and for some
 * minutes after a client last mentioned it. A spare is an unused array that is kept for longer, while there
 * is room, in case it is needed again. */
#pragma once

#include "base/error.h"
#include "base/hash_map.h"

/* A zeroed store is empty. */
typedef struct blob_store {
    hash_map blobs;
    /* These were promised to a client that has yet to use them. Each value counts the sweeps since. */
    hash_map promised;
    hash_map uploads; /* These are the arrays that have only partly arrived. */
    hash_map spares, older_spares;
    uint64_t spare_bytes;  /* This is the size of the newer generation of spares. */
    uint32_t spare_sweeps; /* This counts the sweeps since that generation began. */
    uint64_t bytes;        /* This is the size of all blobs and uploads. */
    /* These limit the whole store and one array; 0 means the protocol's limit. */
    uint64_t most_bytes, most_upload_bytes;
    bool has_grown; /* An array has been added since the last collection. */
} blob_store;

typedef struct upload_chunk {
    content_hash hash;
    uint64_t total, offset;
    const void *data;
    size_t size;
} upload_chunk;

#define BLOB_STORE_SWEEP_MS 300000

void blob_store_free(blob_store *store);

/* Yields the blob and keeps it for some minutes, or yields NULL if it is not here. */
blob *blob_store_promise(blob_store *store, content_hash hash);
/* Adds the blob, and keeps it for some minutes. */
void blob_store_add(blob_store *store, blob *bytes);
/* Adds an array that came by another way than an upload, if the limits allow. */
status blob_store_admit(blob_store *store, blob *bytes, error *err);
/* Chunks must come in order, though a repeated one is harmless. `received` is set to the number of bytes that
 * have arrived. */
status blob_store_upload(blob_store *store, const upload_chunk *chunk, uint64_t *received, error *err);

/* Keeps the blob, if it is here, for a day or two, unless newer spares or a full store push it out. */
void blob_store_spare(blob_store *store, content_hash hash);
/* Drops the spares if the host is short of memory. Call it before a request that may need much. */
void blob_store_shed_spares(blob_store *store);

/* Drops what no scene holds, no client was promised, and is no spare. */
void blob_store_collect(blob_store *store);
/* Ends old promises and abandoned uploads, and then collects. Call it every BLOB_STORE_SWEEP_MS. */
void blob_store_sweep(blob_store *store);
