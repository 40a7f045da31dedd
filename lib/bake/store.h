/* Hands out ranges of the device's buffers, and takes them back. */
#pragma once

#include "device/workspace.h"

typedef struct range {
    uint32_t first, count;
} range;

typedef struct pool {
    ARRAY(range) gaps; /* in order, and never adjacent */
    uint32_t end;      /* nothing from here on is taken */
} pool;

typedef struct store {
    workspace *space;
    pool pools[BUFFER_COUNT];
} store;

store store_create(device *compute);
void store_destroy(store *memory);

/* The buffer grows only when the range is written or reserved. */
range store_take(store *memory, buffer_name buffer, size_t count);
/* Takes a range and fills it. */
range store_add(store *memory, buffer_name buffer, size_t count, const void *items);
/* Leaves `taken` empty. */
void store_return(store *memory, buffer_name buffer, range *taken);

static inline uint32_t range_end(range items)
{
    return items.first + items.count;
}
