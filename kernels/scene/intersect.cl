/* Rays, and their tests against the eight boxes of a BVH node and the four triangles of a leaf. */

/* As a fraction of the coordinates: boxes are widened by this much, which covers the rounding of the
 * tests. */
#define BOX_ROUNDING 5e-7F

typedef struct ray {
    float3 origin, direction;
    float start, end;
    float skip;  /* see-through surfaces up to this distance are ignored */
    float slack; /* TRIANGLE_SLACK, or 0 to hit triangles exactly */
    uint lod;    /* the lower-detail instance that is being lit, or NONE */
    bool fronts_only;
} ray;

typedef struct hit {
    float distance, u, v;
    uint instance; /* NONE for a miss */
    uint triangle;
} hit;

INLINE ray ray_make(float3 origin, float3 direction, float end, uint lod)
{
    ray made = {origin, direction, 0, end, -1, TRIANGLE_SLACK, lod};
    return made;
}

/* A ray prepared for the slab test. The distance to a plane is its coordinate times `inverse`, less an
 * offset. */
typedef struct slab_ray {
    float3 inverse, entry_offset, exit_offset;
    uint3 entry_rows; /* the rows of a node's bounds through which the ray enters */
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

/* A ray prepared for the triangle test. The axes are permuted so that its largest comes last, and space is
 * sheared so that it runs along that axis. */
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
    float3 permuted = LARGEST_LAST(direction), permuted_inverse = LARGEST_LAST(inverse);
    sheared_ray sheared = {LARGEST_LAST(origin), (float3)(permuted.xy, 1) * permuted_inverse.z,
                           LARGEST_LAST(axes)};
#undef LARGEST_LAST
    return sheared;
}

/* Returns a bit for each child that the ray enters, and sets `entry` to the distances at which it does. */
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
    lanes4 distance; /* infinite for a triangle that the ray misses */
    lanes4 u, v;
} leaf_hits;

/* This is Woop, Benthin and Wald's watertight test. Without fused multiply-adds, two triangles get exactly
 * opposite values for the edge that they share, so no ray slips between them. */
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
