/* Prices the planes between a row of bins by the surface area heuristic. */
#pragma once

#include "bvh/tree_item.h"

#define MOST_BINS 32
/* More items than this are sorted into bins by several threads. */
#define MOST_SERIAL_ITEMS 8192

/* The items on one side of a plane. */
typedef struct side {
    box bounds;
    uint32_t count;
} side;

typedef struct parting {
    side near, far;
    float cost; /* infinite if no plane has items on both sides */
} parting;

/* An item that lies in several bins begins in the first and ends in the last. */
typedef struct bin {
    box bounds;
    uint32_t beginning, ending;
} bin;

static inline void bins_clear(bin *bins, int count)
{
    for (int i = 0; i < count; i++)
        bins[i] = (bin){box_empty(), 0, 0};
}

/* A leaf costs the same whether or not it is full. */
static inline float side_cost(side items, uint32_t leaf_size)
{
    uint32_t leaves = (items.count + leaf_size - 1) / leaf_size;
    return box_half_area(items.bounds) * (float)leaves;
}

/* Improves on `best` if it can, and then yields the first bin on the far side; otherwise 0. */
static inline int bins_sweep(const bin *bins, int count, uint32_t leaf_size, parting *best)
{
    side beyond[MOST_BINS], near = {box_empty(), 0}, far = near;
    for (int i = count - 1; i > 0; i--)
        beyond[i] = far = (side){box_union(far.bounds, bins[i].bounds), far.count + bins[i].ending};
    int first_far = 0;
    for (int i = 1; i < count; i++) {
        near = (side){box_union(near.bounds, bins[i - 1].bounds), near.count + bins[i - 1].beginning};
        float cost = side_cost(near, leaf_size) + side_cost(beyond[i], leaf_size);
        if (near.count && beyond[i].count && cost < best->cost)
            *best = (parting){near, beyond[i], cost}, first_far = i;
    }
    return first_far;
}

static inline void tree_items_swap(tree_item *a, tree_item *b)
{
    tree_item held = *a;
    *a = *b;
    *b = held;
}
