/* What a tree is built over, and the measure by which its splits are judged. */
#pragma once

#include "base/array.h"
#include "kernels/scene/records.h"

typedef struct tree_item {
    box bounds;
    uint32_t id;
} tree_item;

typedef ARRAY(tree_item) tree_item_array;

static inline float box_half_area(box bounds)
{
    vec3 size = box_size(bounds);
    return size.x * size.y + size.y * size.z + size.z * size.x;
}
