/* Parts triangles in two at a plane, and chops those that cross it into an item for each side (Stich,
 * Friedrich and Dietrich, "Spatial splits in bounding volume hierarchies"). */
#pragma once

#include "bvh/bins.h"

/* Replaces the counts in the `parts` that split_items() made, if chopping at most `spare` items is cheaper.
 * Yields how many it chopped: the near side then begins that far before `items`, where there must be room. */
uint32_t chop_items(const triangle_record *triangles, tree_item *items, uint32_t spare, parting *parts);
