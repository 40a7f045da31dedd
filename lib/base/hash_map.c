#include "base/hash_map.h"

#include "base/memory.h"

#include <xxhash.h>

enum {
    HASH_MAP_FIRST_CAPACITY = 16
};

/* Keys are hashed again because some are plain coordinates. */
static size_t hash_map_home(const hash_map *map, content_hash key)
{
    return (size_t)XXH3_64bits(key.bytes, sizeof key.bytes) & (map->capacity - 1);
}

/* The key's entry, or the unused one where it would go. The map is at most half full. */
static hash_entry *hash_map_probe(const hash_map *map, content_hash key)
{
    size_t index = hash_map_home(map, key);
    while (map->entries[index].used && !content_hash_equal(map->entries[index].key, key))
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static void hash_map_grow(hash_map *map)
{
    hash_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : HASH_MAP_FIRST_CAPACITY;
    map->entries = NEW(hash_entry, map->capacity);
    for (hash_entry *entry = NULL; (entry = hash_map_next(&old, entry));)
        *hash_map_probe(map, entry->key) = *entry;
    free(old.entries);
}

hash_entry *hash_map_find(const hash_map *map, content_hash key)
{
    hash_entry *entry = map->count ? hash_map_probe(map, key) : NULL;
    return entry && entry->used ? entry : NULL;
}

void *hash_map_get(const hash_map *map, content_hash key)
{
    const hash_entry *entry = hash_map_find(map, key);
    return entry ? entry->pointer : NULL;
}

hash_entry *hash_map_insert(hash_map *map, content_hash key)
{
    if (2 * (map->count + 1) > map->capacity)
        hash_map_grow(map);
    hash_entry *entry = hash_map_probe(map, key);
    if (!entry->used) {
        *entry = (hash_entry){.key = key, .used = true};
        map->count++;
    }
    return entry;
}

void hash_map_remove(hash_map *map, content_hash key)
{
    const hash_entry *entry = hash_map_find(map, key);
    if (!entry)
        return;
    /* Later entries of the run move back into the hole, unless that would put them before their home. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t index = (hole + 1) & mask; map->entries[index].used; index = (index + 1) & mask) {
        size_t displacement = (index - hash_map_home(map, map->entries[index].key)) & mask;
        if (displacement >= ((index - hole) & mask)) {
            map->entries[hole] = map->entries[index];
            hole = index;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

hash_entry *hash_map_next(const hash_map *map, const hash_entry *previous)
{
    for (size_t index = previous ? (size_t)(previous - map->entries) + 1 : 0; index < map->capacity; index++)
        if (map->entries[index].used)
            return &map->entries[index];
    return NULL;
}

hash_map hash_map_copy(const hash_map *map)
{
    hash_map copy = *map;
    copy.entries = memory_copy(map->entries, map->capacity * sizeof *map->entries);
    return copy;
}

void hash_map_free(hash_map *map)
{
    free(map->entries);
    *map = (hash_map){0};
}
