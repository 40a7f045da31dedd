/* Traces a ray through the two-level BVH: a top-level tree over the instances, and one tree for each shape.
 * Both have eight children a node. */

/* In entries: each level of the trees can leave all but one of a node's children on the stack. */
#define STACK_SIZE ((BVH_WIDTH - 1) * (BVH_SHAPE_DEPTH + BVH_TOP_DEPTH) + 1)

INLINE __global const material_record *
triangle_material(const kernel_globals *kg, __global const instance_record *instance, uint triangle)
{
    return kg->materials +
           kg->material_slots[instance->first_slot + kg->triangles[instance->first_triangle + triangle].slot];
}

/* A lower-detail instance is visible only to its own rays, and those do not see its full-detail version. */
INLINE bool instance_is_visible(const kernel_globals *kg, uint index, uint lod)
{
    if (kg->instances[index].lod_of != NONE)
        return index == lod;
    return lod == NONE || kg->instances[lod].lod_of != index;
}

/* Does the same for a leaf of the top-level BVH, and in the usual case without reading the instance. */
INLINE bool bvh_instance_is_visible(const kernel_globals *kg, __global const bvh_instance *top_leaf, uint lod)
{
    return (lod == NONE & !(top_leaf->flags & BVH_INSTANCE_LOWER_DETAIL)) ||
           instance_is_visible(kg, top_leaf->instance, lod);
}

typedef struct stack_entry {
    uint item;   /* a child, as a node names it */
    float entry; /* the distance at which the ray enters its box */
} stack_entry;

/* Starts to load a node or a leaf into the cache before the traversal reaches it. */
INLINE void item_prefetch(const kernel_globals *kg, uint item)
{
#ifdef CAN_PREFETCH
    ulong node = (ulong)(kg->nodes + (item & BVH_INDEX)), leaf = (ulong)(kg->leaves + (item & BVH_INDEX));
#ifdef __AVX__
    /* This makes the compiler compute both addresses. It would otherwise branch, which cannot be
     * predicted. */
    __asm__("" : "+r"(node), "+r"(leaf));
#endif
    bytes_prefetch(item & BVH_LEAF ? leaf : node, sizeof(bvh_node)); /* a leaf is no larger */
#endif
}

/* Returns the nearest of the children in `mask`, and pushes the others with the nearer ones on top. An
 * any-hit ray takes them from the last to the first instead, which is the order that the BVH's builder
 * expects. */
INLINE uint children_sort(const kernel_globals *kg, __global const bvh_node *node, uint mask,
                          const lanes8 *entries, bool any, stack_entry *stack, uint *depth)
{
    uint lane = LOWEST_BIT(mask), base = *depth;
    stack_entry nearest = {node->children[lane], entries->lane[lane]};
    while (mask &= mask - 1) {
        lane = LOWEST_BIT(mask);
        stack_entry other = {node->children[lane], entries->lane[lane]};
        item_prefetch(kg, other.item);
        uint at = (*depth)++;
        if (any) {
            stack_entry later = other;
            other = nearest, nearest = later;
        } else {
            uint swap = -(uint)(other.entry < nearest.entry) & (other.item ^ nearest.item);
            float further = greater(other.entry, nearest.entry);
            nearest.entry = lesser(other.entry, nearest.entry), other.entry = further;
            nearest.item ^= swap, other.item ^= swap;
            for (; at > base && stack[at - 1].entry < other.entry; at--)
                stack[at] = stack[at - 1];
        }
        stack[at] = other;
    }
    return nearest.item;
}

/* Returns a leaf's distances without those of the triangles that the ray hits from behind. */
INLINE float4 leaf_cull_backs(const kernel_globals *kg, __global const bvh_leaf *leaf, uint instance,
                              float3 direction, float4 distances)
{
    __global const instance_record *record = kg->instances + instance;
    float3 in_shape = transform_direction(&record->to_local, direction);
    lanes4 kept = {distances};
    for (uint lane = 0; lane < BVH_LEAF_SIZE; lane++)
        if (dot3(load3(kg->triangles[record->first_triangle + leaf->triangles[lane]].face), in_shape) >= 0)
            kept.lane[lane] = INFINITY;
    return kept.all;
}

/* Replaces `best` if the leaf has a nearer hit, and returns whether it has. */
INLINE bool leaf_intersect(const kernel_globals *kg, const ray *r, const sheared_ray *sheared, uint instance,
                           uint item, hit *best)
{
    __global const bvh_leaf *leaf = kg->leaves + (item & BVH_INDEX);
    leaf_hits hits = leaf_test(leaf, sheared, r, best->distance);
    if (r->skip >= 0 && (kg->instances[instance].flags & INSTANCE_SEE_THROUGH))
        for (uint lane = 0; lane < BVH_LEAF_SIZE; lane++)
            if (hits.distance.lane[lane] <= r->skip &&
                (triangle_material(kg, kg->instances + instance, leaf->triangles[lane])->flags &
                 MATERIAL_SEE_THROUGH))
                hits.distance.lane[lane] = INFINITY;
    float4 distances = hits.distance.all;
    if (!MASK_OF_4(distances < INFINITY))
        return false;
    if (r->fronts_only) {
        distances = leaf_cull_backs(kg, leaf, instance, r->direction, distances);
        if (!MASK_OF_4(distances < INFINITY))
            return false;
    }
    float4 nearest = LESSER(distances, distances.yxwz);
    nearest = LESSER(nearest, nearest.zwxy);
    uint lane = LOWEST_BIT(MASK_OF_4(distances == nearest));
    hit found = {nearest.x, hits.u.lane[lane], hits.v.lane[lane], instance, leaf->triangles[lane]};
    *best = found;
    return true;
}

/* Returns the nearest hit or, with `any`, the first one that is found. */
INLINE hit traverse(kernel_globals *kg, const ray *r, bool any)
{
    const float rounding = BOX_ROUNDING * (kg->scene->extent + largest(magnitudes(r->origin)));
    const slab_ray outer = slab_ray_make(r->origin, r->direction, rounding);
    const sheared_ray outer_sheared = sheared_ray_make(r->origin, r->direction, outer.inverse);
    slab_ray slabs = outer;
    sheared_ray sheared;
    hit best = {r->end, 0, 0, NONE, NONE};
    stack_entry stack[STACK_SIZE];
    uint depth = 0, item = kg->scene->root;
    uint instance = NONE, instance_depth = 0; /* the stack below this depth belongs to the top level */

    for (;;) {
        if (item <= BVH_INDEX) {
            lanes8 entries;
            uint mask = node_test(kg->nodes + item, &slabs, r->start, best.distance, &entries.all);
            if (mask) {
                item = children_sort(kg, kg->nodes + item, mask, &entries, any, stack, &depth);
                continue;
            }
        } else if (item & BVH_LEAF) {
            if (leaf_intersect(kg, r, &sheared, instance, item, &best) && any)
                return best;
        } else if (bvh_instance_is_visible(kg, kg->bvh_instances + (item & BVH_INDEX), r->lod)) {
            __global const bvh_instance *top_leaf = kg->bvh_instances + (item & BVH_INDEX);
            instance = top_leaf->instance, instance_depth = depth, item = top_leaf->root;
            if (top_leaf->flags & BVH_INSTANCE_TRANSFORMED) {
                float3 origin = transform_point(&kg->instances[instance].to_local, r->origin);
                float3 direction = transform_direction(&kg->instances[instance].to_local, r->direction);
                slabs = slab_ray_make(origin, direction, 2 * rounding);
                sheared = sheared_ray_make(origin, direction, slabs.inverse);
            } else {
                float3 offset = vload3(0, top_leaf->translation) * slabs.inverse;
                slabs.entry_offset += offset, slabs.exit_offset += offset;
                sheared = outer_sheared;
                sheared.origin +=
                    (float3)(top_leaf->translation[sheared.axes.x], top_leaf->translation[sheared.axes.y],
                             top_leaf->translation[sheared.axes.z]);
            }
            continue;
        }

        do {
            if (depth == 0)
                return best;
        } while (stack[--depth].entry > best.distance);
        item = stack[depth].item;
        if (depth < instance_depth)
            slabs = outer, instance_depth = 0;
    }
}

#ifdef ON_CPU
SHARED hit trace_any(kernel_globals *kg, const ray *r)
{
    return traverse(kg, r, true);
}

SHARED hit trace_nearest(kernel_globals *kg, const ray *r)
{
    return traverse(kg, r, false);
}

/* A processor gets one copy of the traversal for each kind of ray, since it then predicts branches better. */
INLINE hit trace(kernel_globals *kg, const ray *r, bool any)
{
    kg->ray_count++;
    return any ? trace_any(kg, r) : trace_nearest(kg, r);
}
#else
/* A GPU gets a single copy of the traversal, in which its lanes stay together. A copy for each caller would
 * overflow its instruction cache. The buffers are passed one by one, because a pointer to the globals would
 * force that whole struct out of registers. */
#define TRACER_BUFFERS(X)                                                                                    \
    X(NODES, nodes, bvh_node)                                                                                \
    X(LEAVES, leaves, bvh_leaf)                                                                              \
    X(BVH_INSTANCES, bvh_instances, bvh_instance)                                                            \
    X(INSTANCES, instances, instance_record)                                                                 \
    X(TRIANGLES, triangles, triangle_record)                                                                 \
    X(MATERIAL_SLOTS, material_slots, word)                                                                  \
    X(MATERIALS, materials, material_record) X(SCENE, scene, scene_constants)
#define AS_CONST_PARAMETER(NAME, name, type) __global const type *restrict name,
#define AS_FIELD(NAME, name, type) .name = name,
#define FROM_GLOBALS(NAME, name, type) kg->name,

__attribute__((noinline)) hit trace_out_of_line(TRACER_BUFFERS(AS_CONST_PARAMETER) ray r, bool any)
{
    kernel_globals tracer_globals = {TRACER_BUFFERS(AS_FIELD)};
    return traverse(&tracer_globals, &r, any);
}

INLINE hit trace(kernel_globals *kg, const ray *r, bool any)
{
    kg->ray_count++;
    return trace_out_of_line(TRACER_BUFFERS(FROM_GLOBALS) * r, any);
}
#endif

/* Runs the tracer alone, for tests and benchmarks. The lanes of a job go through its rays in order.
 *
 * Reads: nothing.
 * Writes: rays. */
KERNEL(trace_rays, ray_job, GROUP_SIZE)
{
    for (uint i = lane; i < RAYS_PER_JOB; i += GROUP_SIZE) {
        __global ray_record *query = kg->write.rays + job->first_ray + i;
        ray r = ray_make(load3(query->origin), load3(query->direction), query->distance, NONE);
        hit found = trace(kg, &r, query->any);
        query->distance = found.distance;
        query->instance = found.instance;
        query->triangle = found.triangle;
    }
}
