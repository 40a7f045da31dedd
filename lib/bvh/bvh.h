/* The tracer's trees, in the geometry that the kernels read. */
#pragma once

#include "bvh/box_tree.h"

typedef struct bvh {
    ARRAY(bvh_node) nodes;
    ARRAY(bvh_leaf) leaves;
    word root; /* as a child of a node would name it */
} bvh;

/* Triangles without area are left out. */
bvh bvh_over_triangles(const triangle_record *triangles, uint32_t count);
/* Takes over the items, whose ids name the leaves of the top-level BVH. */
bvh bvh_over_instances(tree_item_array instances);
/* Renumbers a tree for the places in the device's buffers that it is to be written to. */
void bvh_move(bvh *tree, uint32_t first_node, uint32_t first_leaf);
void bvh_free(bvh *tree);

/* Inside out for an unused lane. */
box bvh_lane_bounds(const bvh_node *node, uint32_t lane);
void bvh_lane_set_bounds(bvh_node *node, uint32_t lane, box bounds);
