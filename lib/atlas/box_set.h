/* A growing set of boxes that can be searched between additions. A zeroed one is empty. */
#pragma once

#include "base/array.h"
#include "base/maths.h"

typedef struct box_entry {
    box bounds;
    uint32_t name;
} box_entry;

typedef struct box_set {
    ARRAY(box_entry) entries;
    ARRAY(box) nodes;
} box_set;

void box_set_free(box_set *set);
void box_set_clear(box_set *set);
void box_set_add(box_set *set, box bounds, uint32_t name);
/* Takes in the entries that were pushed directly, which is quicker than adding them one by one. */
void box_set_index(box_set *set);
/* Replaces `found` with the names of the boxes that touch `query`. */
void box_set_find(const box_set *set, box query, index_array *found);
