/* Builds a binary tree down to single items, and then gathers its nodes into wide ones in the cheapest way
 * (Ylitie, Karras and Laine, "Efficient incoherent ray traversal on GPUs through compressed wide BVHs"). */
#include "bvh/box_tree.h"

#include "bvh/split.h"

/* Of testing a leaf, where that of a node is 1. */
#define LEAF_COST 1.0F
/* A wide node can hold this many levels of the binary tree whole. */
#define LEVELS_A_NODE 3

typedef struct branch {
    tree_child span;
    uint32_t halves[2];
    uint32_t height; /* 0 for a single item */
    bool is_leaf;    /* if it gets one lane */
    /* By the lanes that it may take, less one: the least cost, and how many of them its first half then
     * takes. */
    float costs[BVH_WIDTH];
    uint8_t first_lanes[BVH_WIDTH];
} branch;

typedef struct builder {
    box_tree tree;
    ARRAY(branch) branches;
    uint32_t leaf_size;
} builder;

static void branch_price(branch *whole, const branch *first, const branch *second, uint32_t leaf_size)
{
    for (int lanes = 2; lanes <= BVH_WIDTH; lanes++) {
        float *least = &whole->costs[lanes - 1];
        for (int share = 1; share < lanes; share++) {
            float cost = first->costs[share - 1] + second->costs[lanes - share - 1];
            if (share == 1 || cost < *least)
                *least = cost, whole->first_lanes[lanes - 1] = (uint8_t)share;
        }
    }
    float area = box_half_area(whole->span.bounds), as_node = area + whole->costs[BVH_WIDTH - 1];
    whole->is_leaf = whole->span.count <= leaf_size && LEAF_COST * area <= as_node;
    whole->costs[0] = whole->is_leaf ? LEAF_COST * area : as_node;
    for (int lanes = 2; lanes < BVH_WIDTH; lanes++)
        if (whole->costs[0] < whole->costs[lanes - 1])
            whole->costs[lanes - 1] = whole->costs[0], whole->first_lanes[lanes - 1] = 0;
}

/* More items than half of `capacity` are split evenly, which bounds the height. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static uint32_t branch_build(builder *work, uint32_t first, uint32_t count, double capacity)
{
    tree_item *items = work->tree.order.items + first;
    branch whole = {.span = {items->bounds, first, count, NONE}, .is_leaf = true};
    if (count == 1) {
        for (int i = 0; i < BVH_WIDTH; i++)
            whole.costs[i] = LEAF_COST * box_half_area(items->bounds);
    } else {
        uint32_t first_count = split_items(items, count, count > work->leaf_size ? work->leaf_size : 1);
        first_count = count > capacity / 2 ? count / 2 : first_count;
        whole.halves[0] = branch_build(work, first, first_count, capacity / 2);
        whole.halves[1] = branch_build(work, first + first_count, count - first_count, capacity / 2);
        const branch *a = &work->branches.items[whole.halves[0]], *b = &work->branches.items[whole.halves[1]];
        whole.span.bounds = box_union(a->span.bounds, b->span.bounds);
        whole.height = 1 + MAX(a->height, b->height);
        branch_price(&whole, a, b, work->leaf_size);
    }
    ARRAY_PUSH(work->branches, whole);
    return (uint32_t)work->branches.count - 1;
}

/* Adds a branch to a node in at most `lanes` lanes, or with `is_even` in equal shares. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as a node
static void lanes_fill(const builder *work, uint32_t index, uint32_t lanes, bool is_even, tree_node *node)
{
    const branch *whole = &work->branches.items[index];
    uint32_t share = is_even && whole->height ? lanes / 2 : whole->first_lanes[lanes - 1];
    if (share) {
        lanes_fill(work, whole->halves[0], share, is_even, node);
        lanes_fill(work, whole->halves[1], lanes - share, is_even, node);
        return;
    }
    node->children[node->width] = whole->span;
    node->children[node->width++].node = whole->is_leaf ? NONE : index;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static uint32_t node_build(builder *work, uint32_t root, uint32_t depth)
{
    tree_node node = {0};
    lanes_fill(work, root, BVH_WIDTH, work->branches.items[root].height > LEVELS_A_NODE * (depth - 1), &node);
    uint32_t index = (uint32_t)work->tree.nodes.count;
    ARRAY_PUSH(work->tree.nodes, node);
    for (tree_child *child = node.children; child < node.children + node.width; child++)
        if (child->node != NONE)
            child->node = node_build(work, child->node, depth - 1);
    work->tree.nodes.items[index] = node;
    return index;
}

box_tree box_tree_build(tree_item_array items, uint32_t leaf_size, uint32_t depth)
{
    builder work = {.tree = {.order = items}, .leaf_size = leaf_size};
    ARRAY_RESERVE(work.branches, 2 * items.count);
    if (items.count)
        node_build(&work, branch_build(&work, 0, (uint32_t)items.count, pow(BVH_WIDTH, depth)), depth);
    else
        ARRAY_PUSH(work.tree.nodes, (tree_node){0});
    ARRAY_FREE(work.branches);
    return work.tree;
}

void box_tree_free(box_tree *tree)
{
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->order);
}
