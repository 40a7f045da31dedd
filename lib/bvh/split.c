#include "bvh/split.h"

#define MOST_BINS 32

typedef struct bin {
    box bounds;
    uint32_t count;
} bin;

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

/* A leaf costs the same whether or not it is full. */
static float bin_cost(bin side, uint32_t leaf_size)
{
    uint32_t leaves = (side.count + leaf_size - 1) / leaf_size;
    return box_half_area(side.bounds) * (float)leaves;
}

static bin bin_merge(bin a, bin b)
{
    return (bin){box_union(a.bounds, b.bounds), a.count + b.count};
}

static cut cut_find(const tree_item *items, uint32_t count, uint32_t leaf_size)
{
    box middles = box_empty();
    for (uint32_t i = 0; i < count; i++)
        middles = box_include(middles, vec3_add(items[i].bounds.low, items[i].bounds.high));

    int bin_count = (int)MIN(count, MOST_BINS);
    cut best = {.axis = -1};
    float least = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        cut plane = {axis, middles.low.axis[axis], (float)bin_count / box_size(middles).axis[axis], bin_count,
                     0};
        if (!isfinite(plane.scale))
            continue;
        bin bins[MOST_BINS], beyond[MOST_BINS];
        for (int i = 0; i < bin_count; i++)
            bins[i] = (bin){box_empty(), 0};
        for (uint32_t i = 0; i < count; i++) {
            bin *into = &bins[bin_of(&plane, &items[i])];
            *into = bin_merge(*into, (bin){items[i].bounds, 1});
        }
        beyond[bin_count - 1] = bins[bin_count - 1];
        for (int i = bin_count - 2; i > 0; i--)
            beyond[i] = bin_merge(bins[i], beyond[i + 1]);

        bin before = bins[0];
        for (plane.bin = 1; plane.bin < bin_count; before = bin_merge(before, bins[plane.bin++])) {
            float cost = bin_cost(before, leaf_size) + bin_cost(beyond[plane.bin], leaf_size);
            if (before.count && beyond[plane.bin].count && cost < least)
                least = cost, best = plane;
        }
    }
    return best;
}

/* Yields the number of items on the near side. */
static uint32_t items_partition(tree_item *items, uint32_t count, const cut *plane)
{
    uint32_t near_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (bin_of(plane, &items[i]) < plane->bin) {
            tree_item moved = items[i];
            items[i] = items[near_count];
            items[near_count++] = moved;
        }
    }
    return near_count;
}

uint32_t split_items(tree_item *items, uint32_t count, uint32_t leaf_size)
{
    cut plane = count > 2 ? cut_find(items, count, leaf_size) : (cut){.axis = -1};
    return plane.axis < 0 ? count / 2 : items_partition(items, count, &plane);
}
