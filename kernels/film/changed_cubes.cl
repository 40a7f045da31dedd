/* Remembers where in space a style's light has changed since it was last final. Space is cut into cubes as
 * wide as a block, and a Bloom filter holds the set of those with a change. So it can report a change where
 * there is none, but never miss one. The set is emptied by taking a new stamp. */

/* Returns a cube's two places in `changed_cubes`. */
INLINE uint2 cube_places(int3 cube)
{
    uint key = hash_pair(hash_pair(hash((uint)cube.x), (uint)cube.y), (uint)cube.z);
    return (uint2)(key, hash(key)) % CHANGED_CUBE_PLACES;
}

/* Returns, in whole numbers, the cube that holds a texel, after it has been moved back by `offset` cubes
 * along each axis. */
INLINE float3 texel_cube(const kernel_globals *kg, uint texel, float offset)
{
    return floor(load3(kg->texels[texel].position) / kg->film->change_cube - offset);
}

INLINE void cube_mark_change(const kernel_globals *kg, float3 cube)
{
    uint2 places = cube_places(convert_int3_sat(cube));
    kg->write.changed_cubes[places.x] = kg->write.changed_cubes[places.y] = (uchar)kg->film->change_stamp;
}

INLINE void texel_mark_change(const kernel_globals *kg, uint texel)
{
    cube_mark_change(kg, texel_cube(kg, texel, 0));
}

/* Tries the eight cubes that are nearest to the texel. */
INLINE bool texel_is_near_change(const kernel_globals *kg, uint texel)
{
    int3 first = convert_int3_sat(texel_cube(kg, texel, 0.5F));
    for (int i = 0; i < 8; i++) {
        uint2 places = cube_places(as_int3(as_uint3(first) + (uint3)(i & 1, i >> 1 & 1, i >> 2)));
        if (kg->changed_cubes[places.x] == kg->film->change_stamp &&
            kg->changed_cubes[places.y] == kg->film->change_stamp)
            return true;
    }
    return false;
}
