/* The tree over the instances. A move refits the nodes above it; the tree is built again when instances come
 * or go, or when refitting has made it too loose. */
#pragma once

#include "bake/edit.h"
#include "bake/store.h"
#include "bvh/bvh.h"

typedef struct portal_tree {
    range nodes;              /* on the device */
    bvh copy;                 /* of those */
    index_array parent_lanes; /* by node: BVH_WIDTH * node + lane, or NONE for the root */
    index_array slot_lanes;   /* the same by instance; NONE if it has no portal, or several */
    float slack;              /* the surface that its nodes may still gain */
} portal_tree;

/* After the instances in these slots have moved, come or gone. */
void portals_update(level *world, const index_array *moved);
void portals_free(portal_tree *tree);
