#include "bvh/bvh.h"

#include "base/parallel.h"

#define NODES_PER_TASK 512
#define TRIANGLES_PER_TASK 8192

_Static_assert(sizeof(bvh_node) % 32 == 0 && sizeof(bvh_leaf) % 16 == 0, "the kernels load aligned vectors");

box bvh_lane_bounds(const bvh_node *node, uint32_t lane)
{
    box bounds;
    for (size_t axis = 0; axis < 3; axis++)
        bounds.low.axis[axis] = node->bounds[2 * axis][lane],
        bounds.high.axis[axis] = node->bounds[2 * axis + 1][lane];
    return bounds;
}

void bvh_lane_set_bounds(bvh_node *node, uint32_t lane, box bounds)
{
    for (size_t axis = 0; axis < 3; axis++)
        node->bounds[2 * axis][lane] = bounds.low.axis[axis],
                         node->bounds[2 * axis + 1][lane] = bounds.high.axis[axis];
}

static bvh_leaf leaf_make(const tree_item *items, uint32_t count, const triangle_record *triangles)
{
    bvh_leaf leaf = {0};
    for (uint32_t lane = 0; lane < BVH_LEAF_SIZE; lane++) {
        /* A repeated triangle is no nearer than itself, whereas a blank one would pass the edge tests. */
        leaf.triangles[lane] = items[MIN(lane, count - 1)].id;
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                leaf.corners[corner][axis][lane] = triangles[leaf.triangles[lane]].corners[corner].axis[axis];
    }
    return leaf;
}

/* A ray that stops at any hit takes the last child first, which should be the quickest to search or else the
 * likeliest to be hit. */
static int children_compare(const void *first, const void *second)
{
    const tree_child *a = first, *b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    float a_area = box_half_area(a->bounds), b_area = box_half_area(b->bounds);
    return a_area < b_area ? -1 : a_area > b_area ? 1 : a->first < b->first ? -1 : a->first > b->first;
}

typedef struct cutting {
    const box_tree *source;
    const triangle_record *triangles;
    bvh tree;
    index_array first_leaves; /* by task */
} cutting;

static void nodes_cut(void *context, size_t first, size_t end)
{
    const cutting *work = context;
    word next_leaf = work->first_leaves.items[first / NODES_PER_TASK];
    for (size_t index = first; index < end; index++) {
        tree_node *from = &work->source->nodes.items[index];
        qsort(from->children, from->width, sizeof(tree_child), children_compare);
        bvh_node *node = &work->tree.nodes.items[index];
        *node = (bvh_node){0};
        for (uint32_t lane = from->width; lane < BVH_WIDTH; lane++)
            bvh_lane_set_bounds(node, lane, (box){vec3_splat(FAR_AWAY), vec3_splat(-FAR_AWAY)});
        for (uint32_t lane = 0; lane < from->width; lane++) {
            const tree_child *child = &from->children[lane];
            const tree_item *items = work->source->order.items + child->first;
            bvh_lane_set_bounds(node, lane, child->bounds);
            if (child->node != NONE) {
                node->children[lane] = child->node;
            } else if (work->triangles) {
                work->tree.leaves.items[next_leaf] = leaf_make(items, child->count, work->triangles);
                node->children[lane] = BVH_LEAF | next_leaf++;
            } else {
                node->children[lane] = BVH_INSTANCE | items->id;
            }
        }
    }
}

/* Without triangles, the items are instances. */
static bvh bvh_cut(box_tree source, const triangle_record *triangles)
{
    cutting work = {.source = &source, .triangles = triangles};
    bvh *tree = &work.tree;
    for (size_t index = 0; index < source.nodes.count; index++) {
        const tree_node *from = &source.nodes.items[index];
        if (index % NODES_PER_TASK == 0)
            ARRAY_PUSH(work.first_leaves, (word)tree->leaves.count);
        for (uint32_t lane = 0; triangles && lane < from->width; lane++)
            tree->leaves.count += from->children[lane].node == NONE;
    }
    tree->nodes.count = source.nodes.count;
    ARRAY_RESERVE(tree->nodes, tree->nodes.count);
    ARRAY_RESERVE(tree->leaves, tree->leaves.count);
    parallel_ranges(source.nodes.count, NODES_PER_TASK, nodes_cut, &work);
    if (source.nodes.items[0].width == 1)
        tree->root = tree->nodes.items[0].children[0];
    ARRAY_FREE(work.first_leaves);
    box_tree_free(&source);
    return *tree;
}

typedef struct bounding {
    const triangle_record *triangles;
    tree_item *items; /* by triangle; the id is NONE for one without area */
} bounding;

static void triangles_bound(void *context, size_t first, size_t end)
{
    const bounding *work = context;
    for (uint32_t i = (uint32_t)first; i < end; i++) {
        const vec3 *corners = work->triangles[i].corners;
        box bounds = box_include(box_include((box){corners[0], corners[0]}, corners[1]), corners[2]);
        vec3 slack = vec3_scale(box_size(bounds), 2 * TRIANGLE_SLACK);
        bool has_area = vec3_largest(triangle_cross(corners[0], corners[1], corners[2])) > 0;
        work->items[i] = (tree_item){{vec3_subtract(bounds.low, slack), vec3_add(bounds.high, slack)},
                                     has_area ? i : NONE};
    }
}

bvh bvh_over_triangles(const triangle_record *triangles, uint32_t count)
{
    tree_item_array items = {0};
    ARRAY_RESERVE(items, count);
    parallel_ranges(count, TRIANGLES_PER_TASK, triangles_bound, &(bounding){triangles, items.items});
    for (uint32_t i = 0; i < count; i++)
        if (items.items[i].id != NONE)
            items.items[items.count++] = items.items[i];
    return bvh_cut(box_tree_build_chopped(items, triangles), triangles);
}

bvh bvh_over_instances(tree_item_array instances)
{
    return bvh_cut(box_tree_build(instances, 1, BVH_TOP_DEPTH), NULL);
}

static word child_move(word child, uint32_t first_node, uint32_t first_leaf)
{
    return child + (child & BVH_LEAF ? first_leaf : child & BVH_INSTANCE ? 0 : first_node);
}

void bvh_move(bvh *tree, uint32_t first_node, uint32_t first_leaf)
{
    tree->root = child_move(tree->root, first_node, first_leaf);
    for (bvh_node *node = tree->nodes.items; node < tree->nodes.items + tree->nodes.count; node++)
        for (int lane = 0; lane < BVH_WIDTH; lane++)
            node->children[lane] = child_move(node->children[lane], first_node, first_leaf);
}

void bvh_free(bvh *tree)
{
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->leaves);
}
