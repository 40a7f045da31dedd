/* Chooses among many lamps or emitting triangles, in proportion to an estimate of what each gives a point. */

#define ROW(values) (*(__global const float8 *)(values))

typedef enum purpose {
    CHOOSE_ANY,
    CHOOSE_FAR,    /* for the part of the lamps' light that lies outside their near radii */
    CHOOSE_SPLASH, /* which can be seen from where the source's own light does not go */
} purpose;

INLINE lanes8 light_node_weigh(__global const light_node *node, const place *at, purpose aim)
{
    bool far_only = aim == CHOOSE_FAR;
    float8 x = ROW(node->centre[0]) - at->position.x, y = ROW(node->centre[1]) - at->position.y,
           z = ROW(node->centre[2]) - at->position.z;
    float8 radius = ROW(node->radius), distance = sqrt(x * x + y * y + z * z);
    float8 least = far_only ? GREATER(radius, ROW(node->near_radius)) : radius;
    float8 spaced = GREATER(GREATER(distance, least), (float8)(1e-9F));

    if (aim == CHOOSE_SPLASH)
        radius += SPLASH_REACH * (distance + radius);
    float8 facing = 1;
    if (!place_is_in_space(at)) {
        facing =
            (x * at->normal.x + y * at->normal.y + z * at->normal.z + radius) / (distance + radius + 1e-18F);
        facing = GREATER(facing, (float8)(0));
    }
    float8 along_axis = -(x * ROW(node->axis[0]) + y * ROW(node->axis[1]) + z * ROW(node->axis[2]));
    int8 reached = (distance <= ROW(node->reach)) & (along_axis >= ROW(node->cone) * distance);
    if (far_only)
        reached &= distance + radius > NEAR_FADE_START * ROW(node->near_radius);
    if (aim == CHOOSE_SPLASH)
        reached = -1;
    lanes8 weights = {reached ? ROW(node->power) * facing / (spaced * spaced) : (float8)(0)};
    return weights;
}

INLINE float sum8(float8 a)
{
    float4 folded = a.lo + a.hi;
    return (folded.x + folded.y) + (folded.z + folded.w);
}

typedef struct choice {
    uint index; /* NONE if nothing can light the point */
    float chance;
    float random; /* what is left of the number that made the choice */
} choice;

SHARED choice light_tree_choose(__global const light_node *nodes, const place *at, purpose aim, float random)
{
    choice chosen = {0, 1, random};
    while (!(chosen.index & BVH_LEAF)) {
        lanes8 weights = light_node_weigh(nodes + chosen.index, at, aim);
        float total = sum8(weights.all);
        if (!(total > 0)) {
            chosen.index = NONE;
            return chosen;
        }
        float target = chosen.random * total, before = 0, running = 0;
        uint lane = 0;
#pragma unroll
        for (uint i = 0; i < BVH_WIDTH; i++) {
            bool taken = weights.lane[i] > 0 & running <= target;
            lane = taken ? i : lane;
            before = taken ? running : before;
            running += weights.lane[i];
        }
        chosen.random = lesser((target - before) / weights.lane[lane], 0x1.fffffep-1F);
        chosen.chance *= weights.lane[lane] / total;
        chosen.index = nodes[chosen.index].children[lane];
    }
    chosen.index &= BVH_INDEX;
    return chosen;
}

/* Of choosing the leaf at `lane`, which is BVH_WIDTH * node + child. */
SHARED float light_tree_chance(__global const light_node *nodes, const place *at, uint lane)
{
    float chance = 1;
    for (; lane != NONE; lane = nodes[lane / BVH_WIDTH].parent_lane) {
        lanes8 weights = light_node_weigh(nodes + lane / BVH_WIDTH, at, CHOOSE_ANY);
        if (!(weights.lane[lane % BVH_WIDTH] > 0))
            return 0;
        chance *= weights.lane[lane % BVH_WIDTH] / sum8(weights.all);
    }
    return chance;
}

/* Lists the lamps that a point may be near to, in a fixed order. */
typedef struct lamp_search {
    uint lanes[LIGHT_TREE_DEPTH +
               1]; /* by depth: BVH_WIDTH bits for the children left, and above them the node */
    uint depth;
} lamp_search;

INLINE void lamp_search_enter(lamp_search *search, __global const light_node *nodes, uint index, float3 point)
{
    __global const light_node *node = nodes + index;
    float8 x = ROW(node->centre[0]) - point.x, y = ROW(node->centre[1]) - point.y,
           z = ROW(node->centre[2]) - point.z;
    int8 is_near = x * x + y * y + z * z < ROW(node->near_reach) * ROW(node->near_reach);
    search->lanes[search->depth++] = index << BVH_WIDTH | MASK_OF_8(is_near);
}

/* NONE after the last. */
INLINE uint lamp_search_next(lamp_search *search, __global const light_node *nodes, float3 point)
{
    while (search->depth) {
        uint left = search->lanes[--search->depth], mask = left % (1 << BVH_WIDTH);
        if (!mask)
            continue;
        search->lanes[search->depth++] = left & (left - 1);
        uint child = nodes[left >> BVH_WIDTH].children[LOWEST_BIT(mask)];
        if (child & BVH_LEAF)
            return child & BVH_INDEX;
        lamp_search_enter(search, nodes, child, point);
    }
    return NONE;
}
