/* Lists the triangles that emit light, so that next-event estimation can sample them. */
#pragma once

#include "bake/dispatch/allocator.h"
#include "bake/scene/source_set.h"
#include "base/hash_map.h"

typedef struct emitter_table {
    hash_map distributions; /* those of the textured emitters in use, which outlast a move */
} emitter_table;

void emitters_update(emitter_table *table, device_scene *resident, source_set_array styles);
void emitters_free(emitter_table *table, allocator *memory);
