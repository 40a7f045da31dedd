#include "base/array.h"

#include <string.h>

enum {
    ARRAY_FIRST_CAPACITY = 8
};

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t doubled = *capacity ? 2 * *capacity : ARRAY_FIRST_CAPACITY;
    *capacity = wanted > doubled ? wanted : doubled;
    return memory_resize(items, *capacity, item_size);
}

void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
    char *grown = array_reserve(items, capacity, wanted, item_size);
    if (wanted > *count)
        memset(grown + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return grown;
}

void *array_append(void *items, size_t *count, size_t *capacity, const void *added, size_t added_count,
                   size_t item_size)
{
    char *grown = array_reserve(items, capacity, *count + added_count, item_size);
    if (added_count)
        memcpy(grown + *count * item_size, added, added_count * item_size);
    *count += added_count;
    return grown;
}

void text_array_free(text_array *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    ARRAY_FREE(*texts);
}

size_t text_array_find(const text_array *texts, const char *text)
{
    size_t place = 0;
    while (place < texts->count && strcmp(texts->items[place], text) != 0)
        place++;
    return place;
}

bool text_array_equal(const text_array *a, const text_array *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

text_array text_array_copy(const text_array *texts)
{
    text_array copy = {0};
    for (size_t i = 0; i < texts->count; i++)
        ARRAY_PUSH(copy, text_copy(texts->items[i]));
    return copy;
}

void byte_array_append(byte_array *bytes, const void *data, size_t size)
{
    ARRAY_RESERVE(*bytes, bytes->count + size);
    if (size)
        memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

void byte_array_align(byte_array *bytes, size_t alignment)
{
    ARRAY_RESIZE(*bytes, (bytes->count + alignment - 1) / alignment * alignment);
}
