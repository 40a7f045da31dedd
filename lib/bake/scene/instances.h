/* The scene's objects on the device, with the blocks of texels and the groups of patches that each one owns.
 */
#pragma once

#include "bake/dispatch/id_queue.h"
#include "bake/scene/change.h"
#include "bake/scene/images.h"
#include "bake/scene/materials.h"
#include "bake/scene/shape.h"
#include "base/hash_map.h"

typedef struct instance {
    const scene_object *object; /* in the current snapshot */
    shape *geometry;            /* NULL for an empty slot */
    instance_record record;
    material_hashes surface;
    box bounds;
    bool casts;
    uint32_t texel_count; /* of all its blocks */
    range slots, blocks, groups;
    uint32_t next_in_group; /* the next instance that shares its one group, or NONE */
    content_hash sent;      /* of its record and material slots, as they are on the device */
} instance;

typedef struct scene_block {
    vec3 centre;      /* of a cube that holds its texels */
    float radius;     /* half the side of that cube */
    float texel_size; /* as in a block_record */
    uint32_t instance;
    uint32_t texel_count; /* 0 if the block is free, or is only padding */
    bool is_metered;
    bool is_foreign; /* another shard samples it */
    bool is_skipped; /* it is so far from this shard's blocks that its texels are not even placed */
} scene_block;

typedef struct instance_table {
    ARRAY(instance) slots;
    ARRAY(scene_block) blocks;
    ARRAY(box)
    run_bounds; /* of each whole run of an instance's blocks, at its first block over the run's length */
    index_array group_owners; /* by group: the first instance with patches there, or NONE if it is free */
    hash_map shapes;
    /* The scene's brightness is measured from these blocks. They are chosen by their objects' names, and so
     * do not depend on the edits that led to the scene. */
    index_array metered;
    index_array lamp_counting; /* the blocks of near_threshold_pick_blocks() */
} instance_table;

void instances_init(instance_table *table, allocator *memory);
void instances_free(instance_table *table, allocator *memory);
/* Compares each object with its instance, and notes the differences in `change`. It passes over those whose
 * item and shape are the same as in the last version, `before`. That is NULL if the materials have changed.
 */
void instances_update(instance_table *table, const device_scene *resident, const scene *before,
                      scene_change *change);
void instances_set_first_emitter(instance_table *table, const device_scene *resident, uint32_t slot,
                                 word first);

/* Queues every block that has texels, with these marks. */
void instances_queue_blocks(const instance_table *table, id_queue *queue, uint32_t marks);

/* It is asked about whole instances first, so if it holds for a box, it must hold for any box around that
 * one, and for any larger texel size. */
typedef bool block_filter(const void *context, box bounds, float texel_size);

typedef struct block_search {
    const instance_table *table;
    block_filter *accepts;
    const void *context;
    id_queue *found;
} block_search;

/* Whether the instances within these bounds can have a block that the search accepts. */
bool block_search_may_accept(const block_search *search, box bounds, float largest_texel_size);
/* Queues the blocks with texels of one instance that the search accepts. */
void instances_search(const block_search *search, uint32_t slot);

static inline box block_bounds(const scene_block *block)
{
    return box_grow((box){block->centre, block->centre}, block->radius);
}
