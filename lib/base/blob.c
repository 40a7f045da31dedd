#include "base/blob.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

content_hash content_hash_of(const void *data, size_t size)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(data, size));
    content_hash hash;
    memcpy(hash.bytes, canonical.digest, sizeof hash.bytes);
    return hash;
}

content_hash content_hash_of_text(const char *text)
{
    return content_hash_of(text, strlen(text));
}

content_hash content_hash_join(content_hash a, content_hash b)
{
    content_hash both[2] = {a, b};
    return content_hash_of(both, sizeof both);
}

bool content_hash_equal(content_hash a, content_hash b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

hash_text content_hash_text(content_hash hash)
{
    hash_text text;
    for (size_t i = 0; i < sizeof hash.bytes; i++)
        snprintf(&text.digits[2 * i], sizeof text.digits - 2 * i, "%02x", hash.bytes[i]);
    return text;
}

blob *blob_adopt(void *data, size_t size)
{
    blob *bytes = NEW(blob, 1);
    atomic_init(&bytes->references, 1);
    bytes->hash = content_hash_of(data, size);
    bytes->size = size;
    bytes->data = data;
    return bytes;
}

blob *blob_copy(const void *data, size_t size)
{
    return blob_adopt(memory_copy(data, size), size);
}

blob *blob_retain(blob *bytes)
{
    if (bytes)
        atomic_fetch_add(&bytes->references, 1);
    return bytes;
}

void blob_release(blob *bytes)
{
    if (bytes && atomic_fetch_sub(&bytes->references, 1) == 1) {
        free(bytes->data);
        free(bytes);
    }
}

bool blob_equal(const blob *a, const blob *b)
{
    return a == b || (a && b && content_hash_equal(a->hash, b->hash));
}
