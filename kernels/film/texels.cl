/* Addresses texels: finds where a texel lies on its surface, and which texel holds a hit. */

/* In texels: the width over which a texel's samples are spread. A narrower one leaves stairs in the edge of a
 * shadow. It is just under one, so that its corners keep clear of a diagonal wall. */
#define TEXEL_FOOTPRINT 0.99F
/* The clearances of a texel that has a whole step of room on every side. */
#define ALL_CLEAR 0xffffffffU
/* In squared steps: a neighbour this near to where one step ends is covered by the texels' clearances, and
 * needs no ray. */
#define ALIGNED_NEIGHBOUR 0.01F

INLINE __global const instance_record *block_instance(const kernel_globals *kg, uint block)
{
    return kg->instances + kg->blocks[block].instance;
}

/* Returns the `lod` of the rays that start on an instance. */
INLINE uint instance_lod(const kernel_globals *kg, uint instance)
{
    return kg->instances[instance].lod_of == NONE ? NONE : instance;
}

/* The seed does not depend on where the block lies in the device's buffers, so bakes are reproducible. */
INLINE uint block_seed(const kernel_globals *kg, uint block)
{
    __global const instance_record *instance = block_instance(kg, block);
    return hash_pair(hash_pair(instance->seed, kg->scene->seed), block - instance->first_block);
}

INLINE sample_point_record texel_sample_point(const kernel_globals *kg, uint texel)
{
    __global const instance_record *instance = block_instance(kg, texel / LANES);
    return kg->sample_points[instance->first_sample_point + texel - instance->first_block * LANES];
}

/* Returns whether a triangle holds the texel's centre. */
INLINE bool texel_lies_on_chart(const kernel_globals *kg, uint texel)
{
    sample_point_record point = texel_sample_point(kg, texel);
    return point.triangle != NONE && !(point.mesh_patch & SAMPLE_POINT_OUTSIDE);
}

INLINE hit sample_point_hit(sample_point_record sample_point, uint instance)
{
    hit point = {0, sample_point.u, sample_point.v, instance, sample_point.triangle};
    return point;
}

INLINE bool texel_is_sampled(const kernel_globals *kg, uint texel)
{
    return kg->statuses[texel].state >= STATE_BURIED;
}

INLINE surface_point texel_point(const kernel_globals *kg, uint texel)
{
    __global const texel_record *record = kg->texels + texel;
    surface_point at = {load3(record->position), normal_unpack(record->normal), normal_unpack(record->face),
                        instance_lod(kg, kg->blocks[texel / LANES].instance)};
    return at;
}

/* Samples a position in a texel's footprint. The footprint is clipped by the texel's clearances, so no wall
 * stands between the position and the texel's centre. */
INLINE float3 texel_jitter(__global const texel_record *record, float2 random)
{
    uint4 bytes = (uint4)(record->clearances) >> (uint4)(0, 8, 16, 24) & 0xff;
    float2 ahead = (float2)(bytes.x, bytes.y), behind = (float2)(bytes.z, bytes.w);
    float2 offset = (random * (ahead + behind) - behind) * (0.5F * TEXEL_FOOTPRINT / 255);
    return load3(record->position) + load3(record->axes[0]) * offset.x + load3(record->axes[1]) * offset.y;
}

/* Returns a texel's coordinates within its piece of the atlas. */
INLINE int2 texel_coordinates(const kernel_globals *kg, uint texel)
{
    __global const block_record *block = kg->blocks + texel / LANES;
    return (int2)(block->x * BLOCK_SIDE + texel % BLOCK_SIDE,
                  block->y * BLOCK_SIDE + texel % LANES / BLOCK_SIDE);
}

/* Returns the texel at (x, y) of a piece, counted from the piece's first texel. */
INLINE uint piece_texel(uint blocks_wide, uint x, uint y)
{
    return (y / BLOCK_SIDE * blocks_wide + x / BLOCK_SIDE) * LANES + y % BLOCK_SIDE * BLOCK_SIDE +
           x % BLOCK_SIDE;
}

/* Returns the texel at an offset in the atlas, or NONE if that lies past the edge of the piece. */
INLINE uint texel_beside(const kernel_globals *kg, uint texel, int2 offset)
{
    __global const block_record *block = kg->blocks + texel / LANES;
    int2 at = texel_coordinates(kg, texel) + offset;
    if ((uint)at.x >= block->blocks_wide * BLOCK_SIDE || (uint)at.y >= block->blocks_high * BLOCK_SIDE)
        return NONE;
    uint first_block = texel / LANES - block->y * block->blocks_wide - block->x;
    return first_block * LANES + piece_texel(block->blocks_wide, (uint)at.x, (uint)at.y);
}

/* Returns a hit's light-map coordinates, in texels of its triangle's piece. */
INLINE float2 hit_uv(const kernel_globals *kg, const hit *found)
{
    __global const vec2 *uvs = hit_triangle(kg, found)->uvs;
    float3 weights = hit_weights(found);
    return load2(uvs[0]) * weights.x + load2(uvs[1]) * weights.y + load2(uvs[2]) * weights.z;
}

/* Returns whether a triangle that was hit is lightmapped. */
INLINE bool hit_has_texels(const kernel_globals *kg, const hit *found)
{
    return hit_triangle(kg, found)->first_block < kg->instances[found->instance].block_count;
}

/* Returns the texel that holds `uv` in a triangle's piece, counted from the first texel of the shape. */
INLINE uint shape_texel(__global const triangle_record *triangle, float2 uv)
{
    uint x = (uint)lesser(greater(uv.x, 0.0F), (float)(triangle->blocks_wide * BLOCK_SIDE - 1));
    uint y = (uint)lesser(greater(uv.y, 0.0F), (float)(triangle->blocks_high * BLOCK_SIDE - 1));
    return triangle->first_block * LANES + piece_texel(triangle->blocks_wide, x, y);
}

/* Returns one step along a pair of axes. Directions 0 to 3 are +u, +v, -u and -v. */
INLINE float3 axis_step(float3 u_axis, float3 v_axis, uint direction)
{
    return (direction & 1 ? v_axis : u_axis) * (direction & 2 ? -1.0F : 1.0F);
}

/* Returns the same step in the atlas. */
INLINE int2 direction_offset(uint direction)
{
    int sign = direction & 2 ? -1 : 1;
    return direction & 1 ? (int2)(0, sign) : (int2)(sign, 0);
}

/* Returns whether two texels' clearances show, without a ray, that nothing stands between them. `other` is
 * the next texel of the atlas in that direction. */
INLINE bool texels_are_clear(const kernel_globals *kg, uint texel, uint other, uint direction)
{
    __global const texel_record *record = kg->texels + texel, *next = kg->texels + other;
    float3 step = axis_step(load3(record->axes[0]), load3(record->axes[1]), direction);
    float3 aside = load3(next->position) - load3(record->position) - step;
    return (record->clearances >> 8 * direction & 0xff) == 0xff &&
           (next->clearances >> 8 * (direction ^ 2) & 0xff) == 0xff &&
           dot3(aside, aside) < ALIGNED_NEIGHBOUR * dot3(step, step);
}
