/* Keeps, for each object, the list of the backs that get texels. The lists depend on the scene as it is, and
 * not on the edits that led to it. */
#pragma once

#include "atlas/back_survey.h"
#include "base/hash_map.h"
#include "scene/scene.h"

typedef struct object_backs {
    struct shared_survey *source; /* NULL if none of its materials is double-sided */
    index_array rooms;            /* the cavities that a viewpoint stands in, in rising order */
    blob *backs;
    bool emits;
} object_backs;

/* A zeroed one is empty. */
typedef struct back_table {
    scene *snapshot;
    ARRAY(object_backs) slots;
    index_array emitters; /* the slots that emit */
    hash_map surveys;
    ARRAY(struct shared_survey *) wanted; /* those that the update under way has yet to make */
    uint64_t edition;                     /* rises whenever a list changes */
} back_table;

void back_table_update(back_table *table, const scene *snapshot);
void back_table_free(back_table *table);

/* It lasts until the next update. */
static inline blob *back_table_at(const back_table *table, uint32_t slot)
{
    return table->slots.items[slot].backs;
}
