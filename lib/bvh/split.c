#include "bvh/split.h"

typedef struct cut {
    int axis; /* negative if the items' middles coincide */
    float start, scale;
    int bin_count, bin; /* the first on the far side */
} cut;

static float doubled_middle(const tree_item *item, int axis)
{
    return item->bounds.low.axis[axis] + item->bounds.high.axis[axis];
}

static int bin_of(const cut *plane, const tree_item *item)
{
    return MIN((int)((doubled_middle(item, plane->axis) - plane->start) * plane->scale),
               plane->bin_count - 1);
}

static cut cut_find(const tree_item *items, uint32_t count, uint32_t leaf_size, parting *parts)
{
    box middles = box_empty();
    for (uint32_t i = 0; i < count; i++)
        middles = box_include(middles, vec3_add(items[i].bounds.low, items[i].bounds.high));

    int bin_count = (int)MIN(count, MOST_BINS);
    cut best = {.axis = -1};
    for (int axis = 0; axis < 3; axis++) {
        cut plane = {axis, middles.low.axis[axis], (float)bin_count / box_size(middles).axis[axis], bin_count,
                     0};
        if (!isfinite(plane.scale))
            continue;
        bin bins[MOST_BINS];
        bins_clear(bins, bin_count);
        for (uint32_t i = 0; i < count; i++) {
            bin *into = &bins[bin_of(&plane, &items[i])];
            *into = (bin){box_union(into->bounds, items[i].bounds), into->beginning + 1, into->ending + 1};
        }
        plane.bin = bins_sweep(bins, bin_count, leaf_size, parts);
        if (plane.bin)
            best = plane;
    }
    return best;
}

static void items_partition(tree_item *items, uint32_t count, const cut *plane)
{
    for (uint32_t i = 0, near_count = 0; i < count; i++)
        if (bin_of(plane, &items[i]) < plane->bin)
            tree_items_swap(&items[i], &items[near_count++]);
}

parting split_items(tree_item *items, uint32_t count, uint32_t leaf_size)
{
    parting parts = {.near.count = count / 2, .far.count = count - count / 2, .cost = INFINITY};
    cut plane = count > 2 ? cut_find(items, count, leaf_size, &parts) : (cut){.axis = -1};
    if (plane.axis >= 0)
        items_partition(items, count, &plane);
    return parts;
}
