/* Finds where a ray meets the scene: a tree over the instances, then one tree a shape, both eight wide. */

#define STACK_SIZE ((BVH_WIDTH - 1) * (BVH_SHAPE_DEPTH + BVH_TOP_DEPTH) + 1)
/* Boxes are widened by this share of the coordinates, which covers the rounding of the tests. */
#define BOX_ROUNDING 5e-7F

typedef struct ray {
    float3 origin, direction;
    float start, end;
    float skip;  /* see-through surfaces up to here are ignored */
    float slack; /* see TRIANGLE_SLACK */
    uint viewer; /* the lower detail that is being lit, or NONE */
} ray;

typedef struct hit {
    float distance, u, v;
    uint instance; /* NONE: a miss */
    uint triangle;
} hit;

INLINE ray ray_make(float3 origin, float3 direction, float end, uint viewer)
{
    ray made = {origin, direction, 0, end, -1, TRIANGLE_SLACK, viewer};
    return made;
}

/* A ray prepared for boxes: the distance to a plane is its coordinate times `inverse`, less an offset. */
typedef struct slab_ray {
    float3 inverse, entry_offset, exit_offset;
    uint3 entry_rows; /* of a node's bounds */
} slab_ray;

INLINE slab_ray slab_ray_make(float3 origin, float3 direction, float rounding)
{
    slab_ray slabs;
    slabs.inverse = safe_reciprocal(direction);
    float3 widening = magnitudes(slabs.inverse) * rounding;
    slabs.entry_offset = origin * slabs.inverse + widening;
    slabs.exit_offset = origin * slabs.inverse - widening;
    slabs.entry_rows = (uint3)(0, 2, 4) + (as_uint3(slabs.inverse) >> 31);
    return slabs;
}

/* A ray prepared for triangles: sheared to run along its largest axis, which comes last. */
typedef struct sheared_ray {
    float3 origin, shear;
    uint3 axes;
} sheared_ray;

INLINE sheared_ray sheared_ray_make(float3 origin, float3 direction, float3 inverse)
{
    float3 size = magnitudes(direction);
    int3 along_x = (int3)(-(int)(size.x > size.y & size.x > size.z)),
         along_y = (int3)(-(int)(size.y > size.z));
#define LARGEST_LAST(a) (along_x ? (a).yzx : along_y ? (a).zxy : (a))
    const uint3 axes = (uint3)(0, 1, 2);
    float3 turned = LARGEST_LAST(direction), turned_inverse = LARGEST_LAST(inverse);
    sheared_ray sheared = {LARGEST_LAST(origin), (float3)(turned.xy, 1) * turned_inverse.z,
                           LARGEST_LAST(axes)};
#undef LARGEST_LAST
    return sheared;
}

#if defined(ON_CPU) && defined(__AVX__)
#define MASK_OF_8(lanes) ((uint)__builtin_ia32_movmskps256(as_float8(lanes)))
#define MASK_OF_4(lanes) ((uint)__builtin_ia32_movmskps(as_float4(lanes)))
#define LOWEST_BIT(mask) ((uint)__builtin_ctz(mask))
#else
INLINE uint mask_of_4(int4 lanes)
{
    lanes &= (int4)(1, 2, 4, 8);
    return (uint)(lanes.x | lanes.y | lanes.z | lanes.w);
}
#define MASK_OF_8(lanes) (mask_of_4((lanes).lo) | mask_of_4((lanes).hi) << 4)
#define MASK_OF_4(lanes) mask_of_4(lanes)
#define LOWEST_BIT(mask) (31 - clz((mask) & -(mask)))
#endif

typedef union lanes8 {
    float8 all;
    float lane[8];
} lanes8;

typedef union lanes4 {
    float4 all;
    float lane[4];
} lanes4;

/* A bit for each child that the ray enters, and where. */
INLINE uint node_test(__global const bvh_node *node, const slab_ray *r, float start, float end, float8 *entry)
{
    __global const float8 *bounds = (__global const float8 *)node->bounds;
    float8 x = bounds[r->entry_rows.x] * r->inverse.x - r->entry_offset.x;
    float8 y = bounds[r->entry_rows.y] * r->inverse.y - r->entry_offset.y;
    float8 z = bounds[r->entry_rows.z] * r->inverse.z - r->entry_offset.z;
    x = GREATER(x, y), z = GREATER(z, (float8)(start));
    *entry = GREATER(x, z);

    x = bounds[r->entry_rows.x ^ 1] * r->inverse.x - r->exit_offset.x;
    y = bounds[r->entry_rows.y ^ 1] * r->inverse.y - r->exit_offset.y;
    z = bounds[r->entry_rows.z ^ 1] * r->inverse.z - r->exit_offset.z;
    x = LESSER(x, y), z = LESSER(z, (float8)(end));
    int8 entered = *entry <= LESSER(x, z);
    return MASK_OF_8(entered);
}

typedef struct leaf_hits {
    lanes4 distance, u, v;
} leaf_hits;

/* The distance is infinite where the ray meets nothing. This is Woop, Benthin and Wald's watertight test:
 * without fused multiply-adds, two triangles get exactly opposite values for the edge that they share. */
INLINE leaf_hits leaf_test(__global const bvh_leaf *leaf, const sheared_ray *r, const ray *limits, float end)
{
#pragma OPENCL FP_CONTRACT OFF
    __global const float4 *rows = (__global const float4 *)leaf->corners;
    float4 x[3], y[3], z[3];
#pragma unroll
    for (uint corner = 0; corner < 3; corner++) {
        z[corner] = rows[3 * corner + r->axes.z] - r->origin.z;
        x[corner] = rows[3 * corner + r->axes.x] - r->origin.x - r->shear.x * z[corner];
        y[corner] = rows[3 * corner + r->axes.y] - r->origin.y - r->shear.y * z[corner];
    }
    float4 a = x[2] * y[1] - y[2] * x[1], b = x[0] * y[2] - y[0] * x[2], c = x[1] * y[0] - y[1] * x[0];
    float4 total = a + b + c;
    float4 slack = GREATER(total, -total) * limits->slack;
    int4 inside = (LESSER(LESSER(a, b), c) >= -slack) | (GREATER(GREATER(a, b), c) <= slack);

    float4 scale = 1.0F / total, distance = (a * z[0] + b * z[1] + c * z[2]) * r->shear.z * scale;
    leaf_hits hits = {
        {inside & (distance > limits->start) & (distance < end) ? distance : (float4)(INFINITY)},
        {b * scale},
        {c * scale}};
    return hits;
}

INLINE __global const material_record *material_at(const world *w, __global const instance_record *instance,
                                                   uint triangle)
{
    return w->materials +
           w->slots[instance->first_slot + w->triangles[instance->first_triangle + triangle].slot];
}

/* A lower detail is seen only by its own rays, which do not see the instance that it stands for. */
INLINE bool instance_is_seen(const world *w, uint index, uint viewer)
{
    if (w->instances[index].stands_for != NONE)
        return index == viewer;
    return viewer == NONE || w->instances[viewer].stands_for != index;
}

INLINE bool portal_is_open(const world *w, __global const portal_record *portal, uint viewer)
{
    return (viewer == NONE & !(portal->flags & PORTAL_LOWER_DETAIL)) ||
           instance_is_seen(w, portal->instance, viewer);
}

typedef struct waiting {
    uint item;
    float entry;
} waiting;

/* Asks for a node or a leaf ahead of its turn. */
INLINE void item_prefetch(const world *w, uint item)
{
/* Drivers that compile through SPIR-V, such as rusticl, have no __builtin_prefetch. */
#if defined(ON_CPU) && (defined(__x86_64__) || defined(__aarch64__))
    ulong node = (ulong)(w->nodes + (item & BVH_INDEX)), leaf = (ulong)(w->leaves + (item & BVH_INDEX));
#ifdef __AVX__
    /* Has both worked out. The compiler would rather branch, which cannot be predicted and costs 5%. */
    __asm__("" : "+r"(node), "+r"(leaf));
#endif
    ulong address = item & BVH_LEAF ? leaf : node;
#pragma unroll
    for (int line = 0; line < 4; line++)
        __builtin_prefetch((const void *)(address + 64 * line));
#endif
}

/* Yields the nearest of the children in `mask`, and stacks the rest with the nearer ones on top. A ray that
 * stops at any hit takes them from the last to the first, as the tree's builder expects. */
INLINE uint children_sort(const world *w, __global const bvh_node *node, uint mask, const lanes8 *entries,
                          bool any, waiting *stack, uint *depth)
{
    uint lane = LOWEST_BIT(mask), base = *depth;
    waiting nearest = {node->children[lane], entries->lane[lane]};
    while (mask &= mask - 1) {
        lane = LOWEST_BIT(mask);
        waiting other = {node->children[lane], entries->lane[lane]};
        item_prefetch(w, other.item);
        uint at = (*depth)++;
        if (any) {
            waiting later = other;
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

/* Yields whether the leaf has a hit that is nearer than `best`. */
INLINE bool leaf_take(const world *w, const ray *r, const sheared_ray *sheared, uint instance, uint item,
                      hit *best)
{
    __global const bvh_leaf *leaf = w->leaves + (item & BVH_INDEX);
    leaf_hits hits = leaf_test(leaf, sheared, r, best->distance);
    if (r->skip >= 0 && (w->instances[instance].flags & INSTANCE_SEE_THROUGH))
        for (uint lane = 0; lane < BVH_LEAF_SIZE; lane++)
            if (hits.distance.lane[lane] <= r->skip &&
                (material_at(w, w->instances + instance, leaf->triangles[lane])->flags &
                 MATERIAL_SEE_THROUGH))
                hits.distance.lane[lane] = INFINITY;
    float4 distances = hits.distance.all;
    if (!MASK_OF_4(distances < INFINITY))
        return false;
    float4 nearest = LESSER(distances, distances.yxwz);
    nearest = LESSER(nearest, nearest.zwxy);
    uint lane = LOWEST_BIT(MASK_OF_4(distances == nearest));
    hit found = {nearest.x, hits.u.lane[lane], hits.v.lane[lane], instance, leaf->triangles[lane]};
    *best = found;
    return true;
}

/* The nearest hit, or with `any` the first that is found. */
INLINE hit traverse(world *w, const ray *r, bool any)
{
    const float rounding = BOX_ROUNDING * (w->frame->extent + largest(magnitudes(r->origin)));
    const slab_ray outer = slab_ray_make(r->origin, r->direction, rounding);
    const sheared_ray outer_sheared = sheared_ray_make(r->origin, r->direction, outer.inverse);
    slab_ray slabs = outer;
    sheared_ray sheared;
    hit best = {r->end, 0, 0, NONE, NONE};
    waiting stack[STACK_SIZE];
    uint depth = 0, item = w->frame->root;
    uint instance = NONE, instance_depth = 0; /* what is stacked below this depth is outside the instance */

    for (;;) {
        if (item <= BVH_INDEX) {
            lanes8 entries;
            uint mask = node_test(w->nodes + item, &slabs, r->start, best.distance, &entries.all);
            if (mask) {
                item = children_sort(w, w->nodes + item, mask, &entries, any, stack, &depth);
                continue;
            }
        } else if (item & BVH_LEAF) {
            if (leaf_take(w, r, &sheared, instance, item, &best) && any)
                return best;
        } else if (portal_is_open(w, w->portals + (item & BVH_INDEX), r->viewer)) {
            __global const portal_record *portal = w->portals + (item & BVH_INDEX);
            instance = portal->instance, instance_depth = depth, item = portal->root;
            if (portal->flags & PORTAL_TURNED) {
                float3 origin = transform_point(&w->instances[instance].to_local, r->origin);
                float3 direction = transform_direction(&w->instances[instance].to_local, r->direction);
                slabs = slab_ray_make(origin, direction, 2 * rounding);
                sheared = sheared_ray_make(origin, direction, slabs.inverse);
            } else {
                float3 delay = vload3(0, portal->shift) * slabs.inverse;
                slabs.entry_offset += delay, slabs.exit_offset += delay;
                sheared = outer_sheared;
                sheared.origin += (float3)(portal->shift[sheared.axes.x], portal->shift[sheared.axes.y],
                                           portal->shift[sheared.axes.z]);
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
SHARED hit trace_any(world *w, const ray *r)
{
    return traverse(w, r, true);
}

SHARED hit trace_nearest(world *w, const ray *r)
{
    return traverse(w, r, false);
}

/* A processor predicts the branches of two copies better. */
INLINE hit trace(world *w, const ray *r, bool any)
{
    w->ray_count++;
    return any ? trace_any(w, r) : trace_nearest(w, r);
}
#else
/* A GPU's lanes stay together in one copy, and a copy for each caller would overflow its instruction cache.
 * The buffers come one by one, since a pointer to the world would move all of that into memory. */
#define TRACER_BUFFERS(X)                                                                                    \
    X(NODES, nodes, bvh_node)                                                                                \
    X(LEAVES, leaves, bvh_leaf)                                                                              \
    X(PORTALS, portals, portal_record)                                                                       \
    X(INSTANCES, instances, instance_record)                                                                 \
    X(TRIANGLES, triangles, triangle_record)                                                                 \
    X(SLOTS, slots, word) X(MATERIALS, materials, material_record) X(FRAME, frame, frame_record)
#define AS_FIELD(NAME, name, type) .name = name,
#define FROM_WORLD(NAME, name, type) w->name,

__attribute__((noinline)) hit trace_apart(TRACER_BUFFERS(AS_PARAMETER) ray r, bool any)
{
    world part = {TRACER_BUFFERS(AS_FIELD)};
    return traverse(&part, &r, any);
}

INLINE hit trace(world *w, const ray *r, bool any)
{
    w->ray_count++;
    return trace_apart(TRACER_BUFFERS(FROM_WORLD) * r, any);
}
#endif

/* The tracer alone, for tests and benchmarks. A job's work-items go through its rays in order. */
KERNEL(trace_rays, GROUP_SIZE)
{
    for (uint i = lane; i < RAYS_A_JOB; i += GROUP_SIZE) {
        __global ray_record *asked = w->rays + job->id * RAYS_A_JOB + i;
        ray r = ray_make(load3(asked->origin), load3(asked->direction), asked->distance, NONE);
        hit found = trace(w, &r, asked->any);
        asked->distance = found.distance;
        asked->instance = found.instance;
        asked->triangle = found.triangle;
    }
}
