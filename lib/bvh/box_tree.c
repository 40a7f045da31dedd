/* Builds a binary tree down to single items, and then gathers its nodes into wide ones in the cheapest way
 * (Ylitie, Karras and Laine, "Efficient incoherent ray traversal on GPUs through compressed wide BVHs"). */
#include "bvh/box_tree.h"

#include "base/parallel.h"
#include "bvh/chop.h"
#include "bvh/split.h"

#include <string.h>

/* Of testing a leaf, where that of a node is 1. */
#define LEAF_COST 1.0F
/* A wide node can hold this many levels of the binary tree whole. */
#define LEVELS_A_NODE 3
/* Chopping may add this many items for each triangle. */
#define SPARE_SHARE 0.5
/* It is tried where the sides of a plain split overlap by this many triangles' share of the root's area. */
#define LEAST_OVERLAP 32
/* It doubles the time to build, which a small mesh's shallow tree would not repay. */
#define FEWEST_CHOPPED 1024
/* The halves of more items than this are built side by side. */
#define ITEMS_PER_TASK 2048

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

/* A builder works through a stretch of the tree's `order`. That holds the items that have their branch, then
 * room for chopping, then those that wait. It also has two of the `branches` for each place in that stretch.
 */
typedef struct builder {
    box_tree tree;
    tree_item *waiting;
    const triangle_record *triangles; /* only for chopping */
    float least_overlap;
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

/* Parts the next `count` waiting items in two, which may make up to `spare` more of them. */
static parting waiting_part(builder *work, uint32_t count, uint32_t spare)
{
    bool fits_leaf = count <= work->leaf_size;
    parting parts = split_items(work->waiting, count, fits_leaf ? 1 : work->leaf_size);
    box shared = box_intersection(parts.near.bounds, parts.far.bounds);
    if (spare && !fits_leaf && box_overlaps(parts.near.bounds, parts.far.bounds) &&
        box_half_area(shared) > work->least_overlap)
        work->waiting -= chop_items(work->triangles, work->waiting, spare, &parts);
    return parts;
}

/* One side of a split, with a builder of its own. */
typedef struct half {
    builder work;
    uint32_t count, spare;
    double capacity;
    uint32_t branch; /* the result */
} half;

static uint32_t branch_build(builder *work, uint32_t count, uint32_t spare, double capacity);

static void half_build(void *halves, size_t index)
{
    half *own = (half *)halves + index;
    own->branch = branch_build(&own->work, own->count, own->spare, own->capacity);
}

/* Each half gets its own share of the room for chopping. What the first leaves of it stays a gap. */
static void halves_build_apart(builder *work, parting parts, uint32_t spare, double capacity,
                               uint32_t branches[2])
{
    uint32_t near = parts.near.count, far = parts.far.count,
             near_spare = (uint32_t)((uint64_t)spare * near / (near + far));
    half halves[] = {{*work, near, near_spare, capacity, 0}, {*work, far, spare - near_spare, capacity, 0}};
    halves[0].work.waiting = memmove(work->tree.order.items + work->tree.order.count + near_spare,
                                     work->waiting, near * sizeof(tree_item));
    halves[1].work.waiting += near;
    halves[1].work.tree.order.count += near + near_spare;
    halves[1].work.branches.count += 2 * (size_t)(near + near_spare) - 1;
    parallel_run(2, half_build, halves);
    *work = halves[1].work;
    branches[0] = halves[0].branch, branches[1] = halves[1].branch;
}

/* Of the next `count` waiting items. More than half of `capacity` are split evenly, which bounds the height.
 */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static uint32_t branch_build(builder *work, uint32_t count, uint32_t spare, double capacity)
{
    tree_item_array *order = &work->tree.order;
    branch whole = {.span = {work->waiting->bounds, (uint32_t)order->count, 1, NONE}, .is_leaf = true};
    if (count == 1) {
        order->items[order->count++] = *work->waiting++;
        for (int i = 0; i < BVH_WIDTH; i++)
            whole.costs[i] = LEAF_COST * box_half_area(whole.span.bounds);
    } else {
        bool is_even = count > capacity / 2;
        parting parts = waiting_part(work, count, is_even ? 0 : spare);
        uint32_t near = is_even ? count / 2 : parts.near.count,
                 far = is_even ? count - near : parts.far.count;
        spare -= near + far - count;
        if (count > ITEMS_PER_TASK) {
            halves_build_apart(work, (parting){.near.count = near, .far.count = far}, spare, capacity / 2,
                               whole.halves);
        } else {
            /* The far side inherits what the near one leaves of its share. */
            whole.halves[0] =
                branch_build(work, near, (uint32_t)((uint64_t)spare * near / (near + far)), capacity / 2);
            spare -= work->branches.items[whole.halves[0]].span.count - near;
            whole.halves[1] = branch_build(work, far, spare, capacity / 2);
        }
        const branch *a = &work->branches.items[whole.halves[0]], *b = &work->branches.items[whole.halves[1]];
        whole.span.count = a->span.count + b->span.count;
        whole.span.bounds = box_union(a->span.bounds, b->span.bounds);
        whole.height = 1 + MAX(a->height, b->height);
        branch_price(&whole, a, b, work->leaf_size);
    }
    work->branches.items[work->branches.count++] = whole;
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

static box_tree tree_build(builder work, tree_item_array items, uint32_t spare, uint32_t depth)
{
    uint32_t count = (uint32_t)items.count;
    work.tree.order = items;
    if (!count) {
        ARRAY_PUSH(work.tree.nodes, (tree_node){0});
        return work.tree;
    }
    ARRAY_RESERVE(work.tree.order, items.count + spare);
    work.waiting = memmove(work.tree.order.items + spare, work.tree.order.items, count * sizeof(tree_item));
    work.tree.order.count = 0;
    ARRAY_RESERVE(work.branches, 2 * (items.count + spare));
    node_build(&work, branch_build(&work, count, spare, pow(BVH_WIDTH, depth)), depth);
    ARRAY_FREE(work.branches);
    return work.tree;
}

box_tree box_tree_build(tree_item_array items, uint32_t leaf_size, uint32_t depth)
{
    return tree_build((builder){.leaf_size = leaf_size}, items, 0, depth);
}

box_tree box_tree_build_chopped(tree_item_array items, const triangle_record *triangles)
{
    if (items.count < FEWEST_CHOPPED)
        return box_tree_build(items, BVH_LEAF_SIZE, BVH_SHAPE_DEPTH);
    box bounds = box_empty();
    for (size_t i = 0; i < items.count; i++)
        bounds = box_union(bounds, items.items[i].bounds);
    builder work = {.triangles = triangles,
                    .least_overlap = LEAST_OVERLAP * box_half_area(bounds) / (float)items.count,
                    .leaf_size = BVH_LEAF_SIZE};
    return tree_build(work, items, (uint32_t)(SPARE_SHARE * (double)items.count), BVH_SHAPE_DEPTH);
}

void box_tree_free(box_tree *tree)
{
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->order);
}
