#include "atlas/sight_lines.h"

#include "base/parallel.h"

/* As a fraction of the largest coordinate: it covers the rounding of the positions and of the tests. */
#define EPSILON_SHARE 4e-6F
/* As a fraction of a triangle: a ray hits it this far beyond its edges, so that none slips between two. */
#define EDGE_SLACK 1e-4F

enum {
    LEAF_TRIANGLES = 4,
    BIN_COUNT = 8,
    MOST_DEPTH = 60,
};

typedef struct bin {
    box bounds;
    uint32_t count;
} bin;

/* The bins divide the range of a node's triangles' centres along one axis. */
typedef struct binning {
    int axis;
    float low, scale;
} binning;

static int bin_of(binning bins, box bounds)
{
    float place = (box_centre(bounds).axis[bins.axis] - bins.low) * bins.scale;
    return place > 0 ? (int)MIN(place, BIN_COUNT - 1) : 0;
}

static bin bins_unite(const bin *bins, int first, int end)
{
    bin sum = {box_empty(), 0};
    for (int i = first; i < end; i++)
        sum = (bin){box_union(sum.bounds, bins[i].bounds), sum.count + bins[i].count};
    return sum;
}

static double bin_cost(bin group)
{
    vec3 size = box_size(group.bounds);
    return group.count * ((double)size.x * size.y + (double)size.y * size.z + (double)size.z * size.x);
}

/* Returns the first bin of the second child, by the surface area heuristic; or 0 if nothing divides them. */
static int split_choose(const bin *bins)
{
    int best = 0;
    double least = INFINITY;
    for (int split = 1; split < BIN_COUNT; split++) {
        bin below = bins_unite(bins, 0, split), above = bins_unite(bins, split, BIN_COUNT);
        if (below.count && above.count && bin_cost(below) + bin_cost(above) < least)
            least = bin_cost(below) + bin_cost(above), best = split;
    }
    return best;
}

static binning binning_of(const box *boxes, uint32_t count)
{
    box centres = box_empty();
    for (uint32_t i = 0; i < count; i++)
        centres = box_include(centres, box_centre(boxes[i]));
    vec3 size = box_size(centres);
    int axis = size.x > MAX(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
    return (binning){axis, centres.low.axis[axis], size.axis[axis] > 0 ? BIN_COUNT / size.axis[axis] : 0};
}

/* A node that is still a leaf. Its descendants take the nodes from `next` on, where there is room for two a
 * triangle. */
typedef struct sprout {
    sight_tree *tree;
    box *boxes; /* these run parallel to the tree's `order` */
    size_t index, next;
    int depth;
} sprout;

/* Splits a node for as long as that helps, and moves its `next` past the nodes that this takes. */
static void node_split(void *sprouts, size_t which)
{
    sprout *parent = (sprout *)sprouts + which;
    sight_tree *tree = parent->tree;
    box *boxes = parent->boxes;
    sight_node node = tree->nodes.items[parent->index];
    if (node.count <= LEAF_TRIANGLES || parent->depth == MOST_DEPTH)
        return;
    binning rule = binning_of(boxes + node.first, node.count);
    bin bins[BIN_COUNT];
    for (int i = 0; i < BIN_COUNT; i++)
        bins[i] = (bin){box_empty(), 0};
    for (uint32_t i = node.first; i < node.first + node.count; i++) {
        bin *own = &bins[bin_of(rule, boxes[i])];
        *own = (bin){box_union(own->bounds, boxes[i]), own->count + 1};
    }
    int split = split_choose(bins);
    if (split == 0)
        return;

    uint32_t *order = tree->order.items, middle = node.first;
    for (uint32_t i = node.first; i < node.first + node.count; i++) {
        if (bin_of(rule, boxes[i]) >= split)
            continue;
        box bounds = boxes[i];
        uint32_t triangle = order[i];
        boxes[i] = boxes[middle], order[i] = order[middle];
        boxes[middle] = bounds, order[middle++] = triangle;
    }
    bin below = bins_unite(bins, 0, split), above = bins_unite(bins, split, BIN_COUNT);
    size_t child = parent->next;
    tree->nodes.items[parent->index] = (sight_node){node.bounds, (uint32_t)child, 0};
    tree->nodes.items[child] = (sight_node){below.bounds, node.first, below.count};
    tree->nodes.items[child + 1] = (sight_node){above.bounds, middle, above.count};
    sprout halves[] = {{tree, boxes, child, child + 2, parent->depth + 1},
                       {tree, boxes, child + 1, child + 2 * (size_t)below.count, parent->depth + 1}};
    if (node.count > TRIANGLES_PER_TASK) {
        parallel_run(2, node_split, halves);
    } else {
        node_split(halves, 0);
        halves[1].next = halves[0].next;
        node_split(halves, 1);
    }
    parent->next = halves[1].next;
}

sight_tree sight_tree_build(const surface *shape, index_array blockers)
{
    box whole = shape->mesh->bounds;
    float magnitude = MAX(vec3_largest(vec3_multiply(whole.low, shape->stretch)),
                          vec3_largest(vec3_multiply(whole.high, shape->stretch)));
    sight_tree tree = {.shape = shape, .order = blockers, .epsilon = EPSILON_SHARE * magnitude};
    if (blockers.count == 0)
        return tree;
    box *boxes = NEW(box, blockers.count), bounds = box_empty();
    for (size_t i = 0; i < blockers.count; i++) {
        const vec3 *corners = shape->positions + 3 * (size_t)blockers.items[i];
        boxes[i] = box_grow(box_include(box_include((box){corners[0], corners[0]}, corners[1]), corners[2]),
                            tree.epsilon);
        bounds = box_union(bounds, boxes[i]);
    }
    ARRAY_RESERVE(tree.nodes, 2 * blockers.count);
    tree.nodes.items[0] = (sight_node){bounds, 0, (uint32_t)blockers.count};
    sprout root = {&tree, boxes, .next = 1};
    node_split(&root, 0);
    tree.nodes.count = root.next;
    free(boxes);
    return tree;
}

void sight_tree_free(sight_tree *tree)
{
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->order);
}

typedef struct sight_ray {
    vec3 origin, direction, inverse;
    sight_hit best;
    float rank; /* of that hit: its distance, and a little more for a back */
} sight_ray;

/* Returns the distance at which the ray enters a box, or infinity. */
static inline float ray_enter(const sight_ray *r, const box *bounds)
{
    float entry = 0, exit = r->rank;
    for (int axis = 0; axis < 3; axis++) {
        float a = (bounds->low.axis[axis] - r->origin.axis[axis]) * r->inverse.axis[axis];
        float b = (bounds->high.axis[axis] - r->origin.axis[axis]) * r->inverse.axis[axis];
        float nearer = MIN(a, b), further = MAX(a, b);
        entry = MAX(entry, nearer), exit = MIN(exit, further);
    }
    return entry <= exit ? entry : INFINITY;
}

/* This is Möller and Trumbore's test. */
static void ray_meet(sight_ray *r, const sight_tree *tree, uint32_t triangle)
{
    const vec3 *corners = tree->shape->positions + 3 * (size_t)triangle;
    vec3 first = vec3_subtract(corners[1], corners[0]), second = vec3_subtract(corners[2], corners[0]);
    vec3 across = vec3_cross(r->direction, second), offset = vec3_subtract(r->origin, corners[0]);
    float determinant = vec3_dot(first, across), u = vec3_dot(offset, across) / determinant;
    if (!(u >= -EDGE_SLACK && u <= 1 + EDGE_SLACK))
        return;
    vec3 normal = vec3_cross(offset, first);
    float v = vec3_dot(r->direction, normal) / determinant, distance = vec3_dot(second, normal) / determinant;
    if (!(v >= -EDGE_SLACK && u + v <= 1 + EDGE_SLACK && distance > 0))
        return;
    float cosine = vec3_dot(tree->shape->faces[triangle].normal, r->direction);
    float rank = distance + (cosine > 0 ? tree->epsilon / cosine : 0);
    if (rank < r->rank)
        r->rank = rank, r->best = (sight_hit){triangle, distance, cosine > 0};
}

sight_hit sight_cast(const sight_tree *tree, vec3 origin, vec3 direction, float reach)
{
    sight_ray r = {origin, direction, .best = {SURFACE_NONE, reach, false}, .rank = reach};
    for (int axis = 0; axis < 3; axis++)
        r.inverse.axis[axis] = 1 / direction.axis[axis];
    struct {
        const sight_node *node;
        float entry;
    } stack[MOST_DEPTH + 2] = {{tree->nodes.items, 0}};
    for (size_t depth = tree->nodes.count > 0; depth > 0;) {
        const sight_node *node = stack[--depth].node;
        if (!(stack[depth].entry < r.rank))
            continue;
        for (uint32_t i = 0; i < node->count; i++)
            ray_meet(&r, tree, tree->order.items[node->first + i]);
        if (node->count > 0)
            continue;
        const sight_node *children = tree->nodes.items + node->first;
        float entries[] = {ray_enter(&r, &children[0].bounds), ray_enter(&r, &children[1].bounds)};
        int further = entries[1] > entries[0];
        stack[depth].node = &children[further], stack[depth++].entry = entries[further];
        stack[depth].node = &children[!further], stack[depth++].entry = entries[!further];
    }
    return r.best;
}
