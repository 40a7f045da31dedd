/* Hands out ranges of the device's buffers, and takes them back. */
#pragma once

#include "device/workspace.h"

typedef struct range {
    uint32_t first, count;
} range;

typedef struct free_list {
    ARRAY(range) gaps; /* these are in order, and never adjacent */
    uint32_t end;      /* nothing from here on is taken */
} free_list;

typedef struct allocator {
    workspace *space;
    free_list lists[BUFFER_COUNT];
} allocator;

/* It takes over the workspace. */
allocator allocator_create(workspace *space);
void allocator_destroy(allocator *memory);

/* The buffer grows only when the range is written or reserved. */
range allocator_take(allocator *memory, buffer_name buffer, size_t count);
/* Takes a range and fills it. */
range allocator_add(allocator *memory, buffer_name buffer, size_t count, const void *items);
/* Leaves `taken` empty. */
void allocator_return(allocator *memory, buffer_name buffer, range *taken);

static inline uint32_t range_end(range items)
{
    return items.first + items.count;
}
