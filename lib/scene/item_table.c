#include "scene/item_table.h"

#include "base/array.h"
#include "base/hash_map.h"

#include <string.h>

enum {
    CHUNK_SLOTS = 64
};

typedef struct slot_chunk {
    atomic_int references;
    scene_item *items[CHUNK_SLOTS];
} slot_chunk;

typedef struct id_index {
    atomic_int references;
    hash_map slots; /* by the hash of the id */
} id_index;

struct item_table {
    atomic_int references;
    ARRAY(slot_chunk *) chunks;
    id_index *index;
    uint32_t slot_count;
    uint32_t free_slot;
};

static content_hash id_hash(const char *id)
{
    return content_hash_of(id, strlen(id));
}

static slot_chunk *chunk_copy(const slot_chunk *original)
{
    slot_chunk *chunk = NEW(slot_chunk, 1);
    atomic_init(&chunk->references, 1);
    for (size_t i = 0; original && i < CHUNK_SLOTS; i++)
        chunk->items[i] = scene_item_retain(original->items[i]);
    return chunk;
}

static void chunk_release(slot_chunk *chunk)
{
    if (atomic_fetch_sub(&chunk->references, 1) != 1)
        return;
    for (size_t i = 0; i < CHUNK_SLOTS; i++)
        scene_item_release(chunk->items[i]);
    free(chunk);
}

static id_index *index_copy(const hash_map *slots)
{
    id_index *index = NEW(id_index, 1);
    atomic_init(&index->references, 1);
    index->slots = hash_map_copy(slots);
    return index;
}

static void index_release(id_index *index)
{
    if (atomic_fetch_sub(&index->references, 1) == 1) {
        hash_map_free(&index->slots);
        free(index);
    }
}

item_table *item_table_create(void)
{
    item_table *table = NEW(item_table, 1);
    atomic_init(&table->references, 1);
    table->index = index_copy(&(hash_map){0});
    return table;
}

item_table *item_table_retain(item_table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void item_table_release(item_table *table)
{
    if (atomic_fetch_sub(&table->references, 1) != 1)
        return;
    for (size_t i = 0; i < table->chunks.count; i++)
        chunk_release(table->chunks.items[i]);
    ARRAY_FREE(table->chunks);
    index_release(table->index);
    free(table);
}

uint32_t item_table_slot_count(const item_table *table)
{
    return table->slot_count;
}

uint32_t item_table_item_count(const item_table *table)
{
    return (uint32_t)table->index->slots.count;
}

scene_item *item_table_at(const item_table *table, uint32_t slot)
{
    return slot < table->slot_count ? table->chunks.items[slot / CHUNK_SLOTS]->items[slot % CHUNK_SLOTS]
                                    : NULL;
}

uint32_t item_table_slot_of(const item_table *table, const char *id)
{
    const hash_entry *entry = id ? hash_map_find(&table->index->slots, id_hash(id)) : NULL;
    return entry ? entry->number : SCENE_NO_SLOT;
}

uint32_t item_table_next_change(const item_table *a, const item_table *b, uint32_t from)
{
    size_t common_chunks = MIN(a->chunks.count, b->chunks.count);
    for (uint32_t slot = from; a != b && slot < MAX(a->slot_count, b->slot_count); slot++) {
        uint32_t chunk = slot / CHUNK_SLOTS;
        if (chunk < common_chunks && a->chunks.items[chunk] == b->chunks.items[chunk])
            slot = (chunk + 1) * CHUNK_SLOTS - 1;
        else if (item_table_at(a, slot) != item_table_at(b, slot))
            return slot;
    }
    return SCENE_NO_SLOT;
}

uint32_t item_table_free_slot(const item_table *table)
{
    return table->free_slot;
}

/* The next three yield a part that nobody else holds, copying it if need be. */

static item_table *table_unshare(item_table *shared)
{
    if (atomic_load(&shared->references) == 1)
        return shared;
    item_table *table = NEW(item_table, 1);
    atomic_init(&table->references, 1);
    ARRAY_RESIZE(table->chunks, shared->chunks.count);
    for (size_t i = 0; i < table->chunks.count; i++) {
        table->chunks.items[i] = shared->chunks.items[i];
        atomic_fetch_add(&table->chunks.items[i]->references, 1);
    }
    table->index = shared->index;
    atomic_fetch_add(&table->index->references, 1);
    table->slot_count = shared->slot_count;
    table->free_slot = shared->free_slot;
    item_table_release(shared);
    return table;
}

static scene_item **table_unshare_slot(item_table *table, uint32_t slot)
{
    if (slot / CHUNK_SLOTS == table->chunks.count)
        ARRAY_PUSH(table->chunks, chunk_copy(NULL));
    slot_chunk **chunk = &table->chunks.items[slot / CHUNK_SLOTS];
    if (atomic_load(&(*chunk)->references) > 1) {
        slot_chunk *shared = *chunk;
        *chunk = chunk_copy(shared);
        chunk_release(shared);
    }
    return &(*chunk)->items[slot % CHUNK_SLOTS];
}

static hash_map *table_unshare_index(item_table *table)
{
    if (atomic_load(&table->index->references) > 1) {
        id_index *shared = table->index;
        table->index = index_copy(&shared->slots);
        index_release(shared);
    }
    return &table->index->slots;
}

void item_table_put(item_table **table, uint32_t slot, scene_item *item)
{
    item_table *own = *table = table_unshare(*table);
    scene_item **place = table_unshare_slot(own, slot);
    scene_item *old = *place;
    *place = item;
    own->slot_count = MAX(own->slot_count, slot + 1);
    if (old && !item) {
        hash_map_remove(table_unshare_index(own), id_hash(old->id));
        own->free_slot = MIN(own->free_slot, slot);
    } else if (item && !old) {
        hash_map_insert(table_unshare_index(own), id_hash(item->id))->number = slot;
        while (item_table_at(own, own->free_slot))
            own->free_slot++;
    }
    scene_item_release(old);
}
