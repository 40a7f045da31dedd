/* The top-level BVH, over the instances. A move refits the nodes above its instance. The tree is built again
 * when instances come or go, or when refitting has made it too loose. */
#pragma once

#include "bake/scene/instances.h"

typedef struct top_level_bvh {
    range nodes;              /* on the device */
    bvh copy;                 /* of those nodes */
    index_array parent_lanes; /* by node: BVH_WIDTH * node + lane, or NONE for the root */
    index_array slot_lanes;   /* the same by instance; NONE if it has no leaf, or several */
    float slack;              /* the surface area that its nodes may still gain */
    float extent;             /* metres: no coordinate of any instance is larger */
    index_array leaf_slots;   /* by leaf */
    index_array outsiders;    /* the slots of the instances that cast no shadow */
    float largest_texel_size; /* no instance has a larger one */
} top_level_bvh;

void top_level_update(top_level_bvh *tree, allocator *memory, const instance_table *table,
                      const scene_change *change);
void top_level_free(top_level_bvh *tree);

/* Runs a search through the instances that it may concern. */
void top_level_search(const top_level_bvh *tree, const block_search *search);
