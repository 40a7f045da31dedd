#include "bvh/box_tree.h"

#define BINS 32

typedef struct bin {
    box bounds;
    uint32_t count;
} bin;

typedef struct cut {
    int axis; /* negative if the items' middles coincide */
    float start, scale;
    int bin; /* the first on the far side */
} cut;

static float half_area(box bounds)
{
    vec3 size = box_size(bounds);
    return size.x * size.y + size.y * size.z + size.z * size.x;
}

static float doubled_middle(const tree_item *item, int axis)
{
    return item->bounds.low.axis[axis] + item->bounds.high.axis[axis];
}

static int bin_of(const cut *plane, const tree_item *item)
{
    return MIN((int)((doubled_middle(item, plane->axis) - plane->start) * plane->scale), BINS - 1);
}

/* A leaf costs the same whether or not it is full. */
static float bin_cost(bin side, uint32_t leaf_size)
{
    uint32_t leaves = (side.count + leaf_size - 1) / leaf_size;
    return half_area(side.bounds) * (float)leaves;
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

    cut best = {.axis = -1};
    float least = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        cut plane = {axis, middles.low.axis[axis], BINS / box_size(middles).axis[axis], 0};
        if (!isfinite(plane.scale))
            continue;
        bin bins[BINS], beyond[BINS];
        for (int i = 0; i < BINS; i++)
            bins[i] = (bin){box_empty(), 0};
        for (uint32_t i = 0; i < count; i++) {
            bin *into = &bins[bin_of(&plane, &items[i])];
            *into = bin_merge(*into, (bin){items[i].bounds, 1});
        }
        beyond[BINS - 1] = bins[BINS - 1];
        for (int i = BINS - 2; i > 0; i--)
            beyond[i] = bin_merge(bins[i], beyond[i + 1]);

        bin before = bins[0];
        for (plane.bin = 1; plane.bin < BINS; before = bin_merge(before, bins[plane.bin++])) {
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

static tree_child child_make(const box_tree *tree, uint32_t first, uint32_t count)
{
    tree_child child = {box_empty(), first, count, NONE};
    for (uint32_t i = first; i < first + count; i++)
        child.bounds = box_union(child.bounds, tree->order.items[i].bounds);
    return child;
}

/* The child to split next, or NULL. */
static tree_child *child_choose(tree_node *node, uint32_t leaf_size, bool by_count)
{
    tree_child *best = NULL;
    for (tree_child *child = node->children; child < node->children + node->width; child++)
        if (child->count > leaf_size &&
            (!best ||
             (by_count ? child->count > best->count : half_area(child->bounds) > half_area(best->bounds))))
            best = child;
    return best;
}

/* A spare lane costs nothing to test, so it goes to the leaf that loses most surface by a split. Two faces of
 * a box are then no longer one leaf that every ray through the box enters. */
static bool leaf_split(box_tree *tree, tree_node *node)
{
    tree_child *best = NULL, halves[2];
    float most = 0;
    for (tree_child *child = node->children; child < node->children + node->width; child++) {
        tree_item *items = tree->order.items + child->first;
        cut plane = child->count > 1 ? cut_find(items, child->count, child->count) : (cut){.axis = -1};
        if (plane.axis < 0)
            continue;
        uint32_t near_count = items_partition(items, child->count, &plane);
        tree_child low = child_make(tree, child->first, near_count),
                   high = child_make(tree, child->first + near_count, child->count - near_count);
        float saved = half_area(child->bounds) - half_area(low.bounds) - half_area(high.bounds);
        if (saved > most)
            most = saved, best = child, halves[0] = low, halves[1] = high;
    }
    if (best)
        *best = halves[0], node->children[node->width++] = halves[1];
    return best != NULL;
}

/* A node with more items than one child can hold is split evenly, which bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static uint32_t node_build(box_tree *tree, tree_child whole, uint32_t leaf_size, double child_capacity)
{
    bool is_even = whole.count > child_capacity;
    tree_node node = {.children = {whole}, .width = whole.count > 0};
    for (tree_child *child; node.width < BVH_WIDTH && (child = child_choose(&node, leaf_size, is_even));) {
        tree_item *items = tree->order.items + child->first;
        cut plane = cut_find(items, child->count, leaf_size);
        uint32_t near_count = plane.axis < 0 ? 0 : items_partition(items, child->count, &plane);
        if (is_even || !near_count)
            near_count = child->count / 2;
        node.children[node.width++] = child_make(tree, child->first + near_count, child->count - near_count);
        *child = child_make(tree, child->first, near_count);
    }
    while (node.width < BVH_WIDTH && leaf_split(tree, &node))
        ;

    uint32_t index = (uint32_t)tree->nodes.count;
    ARRAY_PUSH(tree->nodes, node);
    for (tree_child *child = node.children; child < node.children + node.width; child++)
        if (child->count > leaf_size)
            child->node = node_build(tree, *child, leaf_size, child_capacity / BVH_WIDTH);
    tree->nodes.items[index] = node;
    return index;
}

box_tree box_tree_build(tree_item_array items, uint32_t leaf_size, uint32_t depth)
{
    box_tree tree = {.order = items};
    node_build(&tree, child_make(&tree, 0, (uint32_t)items.count), leaf_size,
               leaf_size * pow(BVH_WIDTH, depth - 1));
    return tree;
}

void box_tree_free(box_tree *tree)
{
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->order);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static bool node_overlaps(const box_tree *tree, const tree_node *node, box query)
{
    for (const tree_child *child = node->children; child < node->children + node->width; child++)
        if (box_overlaps(child->bounds, query) &&
            (child->node == NONE || node_overlaps(tree, &tree->nodes.items[child->node], query)))
            return true;
    return false;
}

bool box_tree_overlaps(const box_tree *tree, box query)
{
    return node_overlaps(tree, tree->nodes.items, query);
}
