/* The scene's objects on the device, with the blocks of texels and the groups of patches that each one owns.
 */
#pragma once

#include "bake/materials.h"
#include "bake/shape.h"
#include "base/hash_map.h"

typedef struct instance {
    const scene_object *object; /* of the level's scene */
    shape *form;                /* NULL for an empty slot */
    instance_record record;
    look surface;
    box bounds;
    bool casts;
    uint32_t texel_count, buried_count; /* of all its blocks */
    range slots, blocks, groups;
    content_hash sent; /* of its record and slots, as they are on the device */
} instance;

typedef struct block_state {
    vec3 centre;  /* of a cube around its texels */
    float radius; /* half its side */
    uint32_t instance;
    uint32_t texel_count, buried_count; /* a block with no texels is free, or only padding */
    bool is_blind;                      /* it lies in a cranny, where the patches cannot tell what changes */
    bool is_foreign;                    /* another shard samples it */
} block_state;

typedef struct instance_table {
    ARRAY(instance) slots;
    ARRAY(block_state) blocks;
    index_array group_owners; /* NONE for a free group */
    hash_map shapes;
    bool emitters_changed, blocks_moved; /* by the last update */
} instance_table;

void instances_start(level *world);
/* Compares each object with its instance; with `all`, even those whose item and shape are the same. */
void instances_update(level *world, bool all, bool layout_changed);
void instances_free(level *world);
/* After a change to its record. */
void instance_send(level *world, uint32_t slot);

/* Adds every block that has texels. */
void instances_add_blocks(const level *world, job_set *set, word flags);
/* Adds those with texels for which `accepts` holds. It is asked about a whole instance first, so it must hold
 * for any box around one for which it holds. */
typedef bool block_filter(const void *context, box bounds, float texel_size);
void instances_find_blocks(const level *world, block_filter *accepts, const void *context, job_set *set);

static inline box block_bounds(const block_state *block)
{
    return box_grow((box){block->centre, block->centre}, block->radius);
}
