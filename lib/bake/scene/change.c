#include "bake/scene/change.h"

#include "bvh/box_tree.h"

/* Two boxes become one if its surface area is at most this fraction of their sum. */
#define CHEAP_MERGE 0.7F

void scene_change_merge_boxes(scene_change *change)
{
    tree_item_array items = {0};
    for (size_t i = 0; i < change->boxes.count; i++)
        ARRAY_PUSH(items, (tree_item){change->boxes.items[i], 0});
    box_tree tree = box_tree_build(items, 1, BVH_TOP_DEPTH);
    change->boxes.count = 0;
    for (uint32_t i = 0; i < tree.nodes.items[0].width; i++) {
        box next = tree.nodes.items[0].children[i].bounds, *kept = change->boxes.items;
        size_t into = 0;
        while (into < change->boxes.count &&
               box_half_area(box_union(kept[into], next)) >
                   CHEAP_MERGE * (box_half_area(kept[into]) + box_half_area(next)))
            into++;
        if (into < change->boxes.count)
            kept[into] = box_union(kept[into], next);
        else
            ARRAY_PUSH(change->boxes, next);
    }
    box_tree_free(&tree);
}

bool boxes_overlap(const box *boxes, size_t count, box bounds)
{
    for (size_t i = 0; i < count; i++)
        if (box_overlaps(boxes[i], bounds))
            return true;
    return false;
}

bool scene_change_overlaps(const scene_change *change, box bounds)
{
    return boxes_overlap(change->boxes.items, change->boxes.count, bounds);
}

void scene_change_clear(scene_change *change)
{
    change->is_fresh = change->blocks_moved = change->layout_changed = change->emitters_changed = false;
    change->boxes.count = change->instances.count = change->freed.count = 0;
}

void scene_change_free(scene_change *change)
{
    ARRAY_FREE(change->boxes);
    ARRAY_FREE(change->instances);
    ARRAY_FREE(change->freed);
}
