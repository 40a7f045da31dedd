/* Immutable, shared bytes that are named by their content: vertex arrays, pixels, documents. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* XXH3-128 in its canonical, big-endian form. */
typedef struct content_hash {
    uint8_t bytes[16];
} content_hash;

typedef struct blob {
    atomic_int references;
    content_hash hash;
    size_t size;
    void *data; /* aligned as by malloc */
} blob;

content_hash content_hash_of(const void *data, size_t size);
content_hash content_hash_of_text(const char *text);
content_hash content_hash_join(content_hash a, content_hash b);
bool content_hash_equal(content_hash a, content_hash b);

typedef struct hash_text {
    char digits[2 * sizeof(content_hash) + 1];
} hash_text;

/* In hexadecimal. */
hash_text content_hash_text(content_hash hash);

/* Takes over `data`, which came from malloc. */
blob *blob_adopt(void *data, size_t size);
blob *blob_copy(const void *data, size_t size);

/* These three accept NULL, and any thread may call them. */
blob *blob_retain(blob *bytes);
void blob_release(blob *bytes);
bool blob_equal(const blob *a, const blob *b);
