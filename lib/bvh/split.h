/* Parts boxes in two by the surface area heuristic. */
#pragma once

#include "bvh/box_tree.h"

/* Reorders at least two items, and yields how many make the first part. Neither part is empty. */
uint32_t split_items(tree_item *items, uint32_t count, uint32_t leaf_size);
