/* A shape's tree, on the host: whatever is chopped, every point of every triangle can still be reached. */
#include "atlas_scenes.h"

#include "bvh/bvh.h"

#include <float.h>

enum {
    TRIANGLE_COUNT = 1500,
    FORKED_COUNT = 2200, /* enough for the halves to be built side by side */
    POINTS_A_TRIANGLE = 24,
};

typedef enum clutter {
    BEAMS_IN_GRAVEL,
    HAIR,      /* asks for more chopping than is allowed */
    LATTICE,   /* corners and faces lie in the planes that chop */
    SHRINKING, /* would make a chain */
    CLUTTER_COUNT,
} clutter;

/* Far from the origin, a triangle's slack is smaller than a step between floats. */
static const struct {
    float scale, distance;
    double slack;
} PLACEMENTS[] = {{1, 0, 0.5 * TRIANGLE_SLACK}, {0x1p-12F, 0, 0.5 * TRIANGLE_SLACK}, {1, 5000, 0}};

static void corners_draw(vec3 *corners, clutter kind, uint32_t index, uint64_t *seed)
{
    bool is_long = kind == HAIR || index % 8 == 0;
    for (int i = 0; i < 3; i++)
        corners[i] = random_point(seed, -1, 1);
    if (kind == BEAMS_IN_GRAVEL || kind == HAIR) {
        corners[2] = vec3_add(corners[0], vec3_scale(corners[2], 0.02F));
        corners[1] = is_long ? corners[1] : vec3_add(corners[0], vec3_scale(corners[1], 0.02F));
    }
    for (int i = 0; i < 3 && kind == SHRINKING; i++)
        corners[i] = vec3_scale(corners[i], powf(0.995F, (float)index));
    for (int i = 0; i < 3 && kind == LATTICE; i++)
        for (uint32_t axis = 0; axis < 3; axis++) {
            float step = roundf(corners[i].axis[axis] * (is_long ? 8.0F : 1.0F)) / 8;
            corners[i].axis[axis] = !i ? roundf(corners[0].axis[axis] * 8) / 8
                                       : corners[0].axis[axis] + (axis == index % 3 ? 0 : step);
        }
}

typedef struct spot {
    double axis[3];
    double rounding; /* the share of a coordinate by which a box may miss it */
} spot;

static bool lane_holds(const bvh_node *node, int lane, const spot *point)
{
    for (size_t axis = 0; axis < 3; axis++) {
        double at = point->axis[axis], margin = point->rounding * fabs(at);
        if (at + margin < node->bounds[2 * axis][lane] || at - margin > node->bounds[2 * axis + 1][lane])
            return false;
    }
    return true;
}

/* Through boxes that hold the point, and no more than `depth` nodes. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static bool tree_reaches(const bvh *tree, word child, const spot *point, word triangle, int depth)
{
    bool found = false;
    for (int lane = 0; lane < BVH_LEAF_SIZE && (child & BVH_LEAF); lane++)
        found |= tree->leaves.items[child & BVH_INDEX].triangles[lane] == triangle;
    for (int lane = 0; lane < BVH_WIDTH && !(child & BVH_LEAF) && depth && !found; lane++)
        found = lane_holds(&tree->nodes.items[child], lane, point) &&
                tree_reaches(tree, tree->nodes.items[child].children[lane], point, triangle, depth - 1);
    return found;
}

/* At the corners, along the edges and within. The shares have few digits, so that a point of the triangle
 * itself is exact; only one out in the slack is allowed any rounding. */
static void triangle_check(const bvh *tree, const vec3 *corners, word index, double slack, uint64_t *seed)
{
    for (int i = 0; i < POINTS_A_TRIANGLE; i++) {
        double along = i < 3 ? 0 : random_below(seed, 256) / 256.0;
        double inwards = i % 4 == 3 ? random_below(seed, 256) / 256.0 : 0;
        double u = along * (1 - inwards) * (1 + 3 * slack) - slack, v = inwards * (1 + 3 * slack) - slack;
        spot point = {.rounding = slack > 0 ? FLT_EPSILON / 2 : 0};
        for (int axis = 0; axis < 3; axis++) {
            double from = corners[i % 3].axis[axis];
            point.axis[axis] = from + u * (corners[(i + 1) % 3].axis[axis] - from) +
                               v * (corners[(i + 2) % 3].axis[axis] - from);
        }
        if (!tree_reaches(tree, tree->root, &point, index, BVH_SHAPE_DEPTH))
            ck_abort_msg("no box leads to point %d of triangle %u", i, index);
    }
}

static size_t references_count(const bvh *tree)
{
    size_t count = 0;
    for (const bvh_leaf *leaf = tree->leaves.items; leaf < tree->leaves.items + tree->leaves.count; leaf++)
        for (int lane = 0; lane < BVH_LEAF_SIZE; lane++)
            count += !lane || leaf->triangles[lane] != leaf->triangles[lane - 1];
    return count;
}

START_TEST(chopped_triangles_stay_covered_and_few)
{
    uint64_t seed = (uint64_t)_i;
    int place = _i / CLUTTER_COUNT;
    uint32_t count = place == 0 ? FORKED_COUNT : TRIANGLE_COUNT;
    triangle_record *triangles = NEW(triangle_record, count);
    for (uint32_t i = 0; i < count; i++) {
        vec3 *corners = triangles[i].corners;
        do {
            corners_draw(corners, (clutter)(_i % CLUTTER_COUNT), i, &seed);
            for (int c = 0; c < 3; c++)
                corners[c] = vec3_add(vec3_scale(corners[c], PLACEMENTS[place].scale),
                                      vec3_splat(PLACEMENTS[place].distance));
        } while (vec3_largest(triangle_cross(corners[0], corners[1], corners[2])) == 0);
    }
    bvh tree = bvh_over_triangles(triangles, count), again = bvh_over_triangles(triangles, count);

    ck_assert_uint_gt(references_count(&tree), count);
    ck_assert_uint_le(references_count(&tree), count * 3 / 2);
    for (uint32_t i = 0; i < count; i++)
        triangle_check(&tree, triangles[i].corners, i, PLACEMENTS[place].slack, &seed);
    ck_assert(again.nodes.count == tree.nodes.count && again.leaves.count == tree.leaves.count);
    ck_assert_mem_eq(again.nodes.items, tree.nodes.items, tree.nodes.count * sizeof(bvh_node));
    ck_assert_mem_eq(again.leaves.items, tree.leaves.items, tree.leaves.count * sizeof(bvh_leaf));
    bvh_free(&tree), bvh_free(&again);
    free(triangles);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("bvh");
    TCase *cases = tcase_create("bvh");
    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, chopped_triangles_stay_covered_and_few, 0,
                        CLUTTER_COUNT * COUNT_OF(PLACEMENTS));
    suite_add_tcase(suite, cases);
    return suite;
}
