/* Finds whether the space over a point is empty, with one walk of the BVH. That answers for all the short
 * rays with which a texel or a patch looks around, and most of them lie in the open. Only a processor
 * looks, since a GPU's lanes would wait for those that must trace their rays anyway. */
#ifdef ON_CPU

/* The part of a box that lies over a plane through its centre. */
typedef struct half_box {
    float3 centre, reach, up;
} half_box;

/* Takes it into a shape's space, where its box may have to grow. */
INLINE half_box half_box_in_shape(const kernel_globals *kg, __global const bvh_instance *top_leaf,
                                  half_box space)
{
    if (!(top_leaf->flags & BVH_INSTANCE_TRANSFORMED)) {
        space.centre += vload3(0, top_leaf->translation);
        return space;
    }
    __global const instance_record *instance = kg->instances + top_leaf->instance;
    __global const vec3 *columns = instance->to_local.column;
    half_box turned = {transform_point(&instance->to_local, space.centre),
                       magnitudes(load3(columns[0])) * space.reach.x +
                           magnitudes(load3(columns[1])) * space.reach.y +
                           magnitudes(load3(columns[2])) * space.reach.z,
                       transform_transposed(&instance->to_world, space.up)};
    return turned;
}

/* Returns a bit for each child that overlaps the whole box. */
INLINE uint node_overlap(__global const bvh_node *node, const half_box *space)
{
    float3 low = space->centre - space->reach, high = space->centre + space->reach;
    int8 overlaps = (ROW(node->bounds[0]) <= high.x) & (ROW(node->bounds[1]) >= low.x) &
                    (ROW(node->bounds[2]) <= high.y) & (ROW(node->bounds[3]) >= low.y) &
                    (ROW(node->bounds[4]) <= high.z) & (ROW(node->bounds[5]) >= low.z);
    return MASK_OF_8(overlaps);
}

/* Returns whether any triangle has a corner over the plane, and bounds that overlap the box. */
INLINE bool leaf_may_intrude(__global const bvh_leaf *leaf, const half_box *space)
{
    __global const float4 *rows = (__global const float4 *)leaf->corners;
    float4 heights[3] = {0, 0, 0};
    int4 overlaps = -1;
#define CLIP(axis, row)                                                                                      \
    {                                                                                                        \
        float4 a = rows[row] - space->centre.axis, b = rows[3 + row] - space->centre.axis,                   \
               c = rows[6 + row] - space->centre.axis;                                                       \
        overlaps &= (LESSER(LESSER(a, b), c) <= space->reach.axis) &                                         \
                    (GREATER(GREATER(a, b), c) >= -space->reach.axis);                                       \
        heights[0] += a * space->up.axis, heights[1] += b * space->up.axis,                                  \
            heights[2] += c * space->up.axis;                                                                \
    }
    CLIP(x, 0);
    CLIP(y, 1);
    CLIP(z, 2);
#undef CLIP
    return MASK_OF_4(overlaps & (GREATER(GREATER(heights[0], heights[1]), heights[2]) >= 0));
}

/* Returns true only if nothing rises to a point's plane, rounding aside, within `reach` of it along each axis
 * of the world. */
SHARED bool point_is_in_the_open(const kernel_globals *kg, const surface_point *at, float3 reach)
{
    float rounding = 2 * BOX_ROUNDING * (kg->scene->extent + largest(magnitudes(at->position)));
    const half_box outer = {at->position, reach + rounding, at->face};
    half_box space = outer;
    uint stack[STACK_SIZE + 1], depth = 0, instance_depth = 0; /* as in traverse() */
    for (stack[depth++] = kg->scene->root; depth;) {
        uint item = stack[--depth];
        if (depth < instance_depth)
            space = outer, instance_depth = 0;
        if (item <= BVH_INDEX) {
            for (uint mask = node_overlap(kg->nodes + item, &space); mask; mask &= mask - 1)
                stack[depth++] = kg->nodes[item].children[LOWEST_BIT(mask)];
        } else if (item & BVH_LEAF) {
            if (leaf_may_intrude(kg->leaves + (item & BVH_INDEX), &space))
                return false;
        } else if (bvh_instance_is_visible(kg, kg->bvh_instances + (item & BVH_INDEX), at->lod)) {
            space = half_box_in_shape(kg, kg->bvh_instances + (item & BVH_INDEX), outer);
            instance_depth = depth;
            stack[depth++] = kg->bvh_instances[item & BVH_INDEX].root;
        }
    }
    return true;
}
#endif
