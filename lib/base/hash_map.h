/* A map from 16-byte keys, such as content hashes, to pointers or numbers. A zeroed one is empty. */
#pragma once

#include "base/blob.h"

typedef struct hash_entry {
    content_hash key;
    union {
        void *pointer;
        uint32_t number;
    };
    bool used;
} hash_entry;

typedef struct hash_map {
    hash_entry *entries;
    size_t count, capacity;
} hash_map;

/* An entry lasts until the next insertion or removal. NULL if the key is absent. */
hash_entry *hash_map_find(const hash_map *map, content_hash key);
/* The key's pointer, or NULL. */
void *hash_map_get(const hash_map *map, content_hash key);
/* The key's entry, which is added with a zero value if it is absent. */
hash_entry *hash_map_insert(hash_map *map, content_hash key);
void hash_map_remove(hash_map *map, content_hash key);
/* The entry after `previous` in no useful order, the first after NULL, and NULL after the last. */
hash_entry *hash_map_next(const hash_map *map, const hash_entry *previous);

hash_map hash_map_copy(const hash_map *map);
/* What the pointers point to is left alone. */
void hash_map_free(hash_map *map);
