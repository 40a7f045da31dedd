/* An eight-wide tree over boxes, split by the surface area heuristic. The tracer's trees and the light trees
 * are both cut from one. */
#pragma once

#include "bvh/tree_item.h"

typedef struct tree_child {
    box bounds;
    uint32_t first, count; /* of the tree's `order` */
    uint32_t node;         /* NONE for a leaf */
} tree_child;

typedef struct tree_node {
    tree_child children[BVH_WIDTH];
    uint32_t width;
} tree_node;

typedef struct box_tree {
    ARRAY(tree_node)
    nodes; /* the root is the first, even with no items; parents come before their children */
    tree_item_array order;
} box_tree;

/* Takes over the items. No path has more than `depth` nodes, which must be enough to hold them. */
box_tree box_tree_build(tree_item_array items, uint32_t leaf_size, uint32_t depth);
/* The same for a shape's tree, over items whose ids name triangles. A triangle may be chopped into several
 * items, whose boxes cover it and its slack between them. Its `order` may have gaps, though none within a
 * leaf. */
box_tree box_tree_build_chopped(tree_item_array items, const triangle_record *triangles);
void box_tree_free(box_tree *tree);
