#include "bvh/split.h"

#include "base/parallel.h"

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

/* The search along each axis. */
typedef struct cut_search {
    const tree_item *items;
    uint32_t count, leaf_size;
    box middles;
    cut cuts[3];
    parting partings[3];
} cut_search;

static void axis_search(void *context, size_t axis)
{
    cut_search *search = context;
    int bin_count = (int)MIN(search->count, MOST_BINS);
    cut plane = {(int)axis, search->middles.low.axis[axis],
                 (float)bin_count / box_size(search->middles).axis[axis], bin_count, 0};
    search->partings[axis].cost = INFINITY;
    if (!isfinite(plane.scale))
        return;
    bin bins[MOST_BINS];
    bins_clear(bins, bin_count);
    for (const tree_item *item = search->items; item < search->items + search->count; item++) {
        bin *into = &bins[bin_of(&plane, item)];
        *into = (bin){box_union(into->bounds, item->bounds), into->beginning + 1, into->ending + 1};
    }
    plane.bin = bins_sweep(bins, bin_count, search->leaf_size, &search->partings[axis]);
    search->cuts[axis] = plane;
}

static cut cut_find(const tree_item *items, uint32_t count, uint32_t leaf_size, parting *parts)
{
    cut_search search = {items, count, leaf_size, .middles = box_empty()};
    for (uint32_t i = 0; i < count; i++)
        search.middles = box_include(search.middles, vec3_add(items[i].bounds.low, items[i].bounds.high));
    parallel_run_if(count > MOST_SERIAL_ITEMS, 3, axis_search, &search);
    cut best = {.axis = -1};
    for (int axis = 0; axis < 3; axis++)
        if (search.partings[axis].cost < parts->cost)
            best = search.cuts[axis], *parts = search.partings[axis];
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
