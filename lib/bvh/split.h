/* Parts boxes in two by the surface area heuristic. */
#pragma once

#include "bvh/bins.h"

/* Reorders at least two items, the near ones first. Neither side is empty: where no plane parts them, they
 * are halved, and the sides have no bounds. */
parting split_items(tree_item *items, uint32_t count, uint32_t leaf_size);
