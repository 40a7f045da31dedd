/* The light tree, which selects one of many lamps or emitting triangles in proportion to an estimate of the
 * light that each gives a point. */

typedef enum selection_mode {
    SELECT_ANY,
    SELECT_FAR,     /* only the light that lamps give outside their near radii counts */
    SELECT_FOR_VPL, /* range and cone are ignored, since a VPL can light a point that its source cannot */
} selection_mode;

/* Returns the importance of each of a node's clusters for a point. */
INLINE lanes8 light_node_importance(__global const light_node *node, const surface_point *at,
                                    selection_mode mode)
{
    bool far_only = mode == SELECT_FAR;
    float8 x = ROW(node->centre[0]) - at->position.x, y = ROW(node->centre[1]) - at->position.y,
           z = ROW(node->centre[2]) - at->position.z;
    float8 radius = ROW(node->radius), distance = sqrt(x * x + y * y + z * z);
    float8 least = far_only ? GREATER(radius, ROW(node->near_radius)) : radius;
    float8 clamped = GREATER(GREATER(distance, least), (float8)(LEAST_LIGHT_DISTANCE));

    if (mode == SELECT_FOR_VPL)
        radius += VPL_REACH * (distance + radius);
    float8 facing = 1;
    if (!point_is_in_space(at)) {
        facing = (x * at->normal.x + y * at->normal.y + z * at->normal.z + radius) /
                 (distance + radius + TINY_LENGTH);
        facing = GREATER(facing, (float8)(0));
    }
    float8 along_axis = -(x * ROW(node->axis[0]) + y * ROW(node->axis[1]) + z * ROW(node->axis[2]));
    int8 reached = (distance <= ROW(node->reach)) & (along_axis >= ROW(node->cone) * distance);
    if (far_only)
        reached &= distance + radius > NEAR_FADE_START * ROW(node->near_radius);
    if (mode == SELECT_FOR_VPL)
        reached = -1;
    lanes8 weights = {reached ? ROW(node->power) * facing / (clamped * clamped) : (float8)(0)};
    return weights;
}

typedef struct selection {
    uint index; /* of the light or emitter; NONE if none can light the point */
    float probability;
    float random; /* the number that made the selection, rescaled to [0, 1) so that it can be used again */
} selection;

SHARED selection light_tree_select(__global const light_node *nodes, const surface_point *at,
                                   selection_mode mode, float random)
{
    selection selected = {0, 1, random};
    while (!(selected.index & BVH_LEAF)) {
        lanes8 weights = light_node_importance(nodes + selected.index, at, mode);
        float total = sum8(weights.all);
        if (!(total > 0)) {
            selected.index = NONE;
            return selected;
        }
        float target = selected.random * total, before = 0, running = 0;
        uint lane = 0;
#pragma unroll
        for (uint i = 0; i < BVH_WIDTH; i++) {
            bool taken = weights.lane[i] > 0 & running <= target;
            lane = taken ? i : lane;
            before = taken ? running : before;
            running += weights.lane[i];
        }
        selected.random = lesser((target - before) / weights.lane[lane], ONE_MINUS_EPSILON);
        selected.probability *= weights.lane[lane] / total;
        selected.index = nodes[selected.index].children[lane];
    }
    selected.index &= BVH_INDEX;
    return selected;
}

/* Returns the probability with which SELECT_ANY picks the leaf at `lane`, which is BVH_WIDTH * node +
 * child. */
SHARED float light_tree_probability(__global const light_node *nodes, const surface_point *at, uint lane)
{
    float probability = 1;
    for (; lane != NONE; lane = nodes[lane / BVH_WIDTH].parent_lane) {
        lanes8 weights = light_node_importance(nodes + lane / BVH_WIDTH, at, SELECT_ANY);
        if (!(weights.lane[lane % BVH_WIDTH] > 0))
            return 0;
        probability *= weights.lane[lane % BVH_WIDTH] / sum8(weights.all);
    }
    return probability;
}

/* Iterates, in a fixed order, over the lamps whose near radii may hold a point. */
typedef struct lamp_search {
    /* For each depth, the low BVH_WIDTH bits mark the children still to visit, and the rest is the node. */
    uint stack[LIGHT_TREE_DEPTH + 1];
    uint depth;
} lamp_search;

INLINE void lamp_search_enter(lamp_search *search, __global const light_node *nodes, uint index, float3 point)
{
    __global const light_node *node = nodes + index;
    float8 x = ROW(node->centre[0]) - point.x, y = ROW(node->centre[1]) - point.y,
           z = ROW(node->centre[2]) - point.z;
    int8 is_near = x * x + y * y + z * z < ROW(node->near_reach) * ROW(node->near_reach);
    search->stack[search->depth++] = index << BVH_WIDTH | MASK_OF_8(is_near);
}

/* Returns the next lamp's index in `lights`, or NONE after the last. */
INLINE uint lamp_search_next(lamp_search *search, __global const light_node *nodes, float3 point)
{
    while (search->depth) {
        uint left = search->stack[--search->depth], mask = left % (1 << BVH_WIDTH);
        if (!mask)
            continue;
        search->stack[search->depth++] = left & (left - 1);
        uint child = nodes[left >> BVH_WIDTH].children[LOWEST_BIT(mask)];
        if (child & BVH_LEAF)
            return child & BVH_INDEX;
        lamp_search_enter(search, nodes, child, point);
    }
    return NONE;
}
