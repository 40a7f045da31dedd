#include "bake/edit.h"

#include "bvh/box_tree.h"

/* Two boxes become one if that has at most this share of their summed surfaces. */
#define CHEAP_MERGE 0.7F

void edit_merge_boxes(edit *change)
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

bool edit_overlaps(const edit *change, box bounds)
{
    return boxes_overlap(change->boxes.items, change->boxes.count, bounds);
}

static void sets_visit(edit *change, void (*visit)(job_set *))
{
    job_set *sets[] = {&change->surveyed, &change->touched, &change->groups, &change->audited};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        visit(sets[i]);
}

void edit_clear(edit *change)
{
    change->boxes.count = 0;
    change->is_fresh = change->drops_all = change->is_previewed = change->is_settled =
        change->has_fingerprint = false;
    sets_visit(change, job_set_clear);
}

void edit_free(edit *change)
{
    ARRAY_FREE(change->boxes);
    sets_visit(change, job_set_free);
}
