/* Growable arrays. A zeroed one is empty. The macros evaluate the array more than once. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

typedef ARRAY(uint32_t) index_array;
typedef ARRAY(float) float_array;
typedef ARRAY(uint8_t) byte_array;
typedef ARRAY(char *) text_array;

/* Always enlarges the array, so only array_reserve() calls it. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);
void *array_append(void *items, size_t *count, size_t *capacity, const void *added, size_t added_count,
                   size_t item_size);

static inline void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    return items && wanted <= *capacity ? items : array_grow(items, capacity, wanted, item_size);
}

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define ARRAY_RESERVE(array, wanted)                                                                         \
    ((array).items = array_reserve((array).items, &(array).capacity, (wanted), sizeof *(array).items))

/* Sets the count; new items are zeroed. */
#define ARRAY_RESIZE(array, wanted)                                                                          \
    ((array).items =                                                                                         \
         array_extend((array).items, &(array).count, &(array).capacity, (wanted), sizeof *(array).items))
/* NOLINTEND(bugprone-sizeof-expression) */

#define ARRAY_PUSH(array, ...)                                                                               \
    (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count++] = __VA_ARGS__)

/* Adds the items of another array of the same type. */
#define ARRAY_APPEND(array, other)                                                                           \
    ((array).items = array_append((array).items, &(array).count, &(array).capacity, (other).items,           \
                                  (other).count, sizeof *(array).items))
#define ARRAY_FREE(array) (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)

/* Frees the strings too. */
void text_array_free(text_array *texts);
/* The place of the first equal text, or else the count. */
size_t text_array_find(const text_array *texts, const char *text);
bool text_array_equal(const text_array *a, const text_array *b);
text_array text_array_copy(const text_array *texts);
void byte_array_append(byte_array *bytes, const void *data, size_t size);
/* Appends zeros, up to a multiple of `alignment`. */
void byte_array_align(byte_array *bytes, size_t alignment);
