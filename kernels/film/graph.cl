/* Builds the texel graph, which the denoiser filters along. It joins each texel to its four neighbours on the
 * surface, across charts and objects but never through a wall. */

/* As a fraction of a step: a texel may have been lifted this far off its surface. */
#define ASSUMED_LIFT 0.25F

/* Converts a direction in one texel's axes to the axes of the texel that an edge leads to. */
INLINE uint edge_turn(uint edge, uint direction)
{
    return ((edge & TEXEL_EDGE_MIRRORED ? -direction : direction) + (edge >> TEXEL_EDGE_TURN_SHIFT)) & 3;
}

INLINE uint edge_make(const kernel_globals *kg, uint from, uint to)
{
    float3 u = load3(kg->texels[from].axes[0]), v = load3(kg->texels[from].axes[1]);
    float3 other_u = load3(kg->texels[to].axes[0]), other_v = load3(kg->texels[to].axes[1]);
    float along = dot3(u, unit(other_u)), across = dot3(u, unit(other_v));
    uint turn = square(along) >= square(across) ? (along < 0 ? 2 : 0) : (across < 0 ? 3 : 1);
    bool is_mirrored = dot3(cross3(u, v), cross3(other_u, other_v)) < 0;
    return to | turn << TEXEL_EDGE_TURN_SHIFT | (is_mirrored ? TEXEL_EDGE_MIRRORED : 0);
}

/* Returns whether `other` can be the neighbour, one `step` away, of the texel at `at`. If so, `there` is its
 * surface point. */
INLINE bool texel_can_join(const kernel_globals *kg, uint other, const surface_point *at, float3 step,
                           bool is_buried, surface_point *there)
{
    if (other == NONE || !texel_is_sampled(kg, other) ||
        (kg->statuses[other].state == STATE_BURIED) != is_buried)
        return false;
    *there = texel_point(kg, other);
    float3 apart = there->position - at->position;
    return dot3(apart, apart) < square(1 + EXIT_REACH) * dot3(step, step) && normals_agree(at, there);
}

/* Returns a texel's edge in one direction, or NONE. It tries the next texel of the atlas, and then whichever
 * texel a step along the surface reaches. */
INLINE uint edge_find(kernel_globals *kg, uint texel, const surface_point *at, uint direction)
{
    __global const texel_record *record = kg->texels + texel;
    __global const instance_record *instance = block_instance(kg, texel / LANES);
    float3 step = axis_step(load3(record->axes[0]), load3(record->axes[1]), direction);
    bool is_buried = kg->statuses[texel].state == STATE_BURIED;

    surface_point there;
    uint other = texel_beside(kg, texel, direction_offset(direction));
    if (texel_can_join(kg, other, at, step, is_buried, &there)) {
        bool is_joined =
            texels_are_clear(kg, texel, other, direction) ||
            points_are_connected(kg, at->position, at->normal, there.position, there.normal, at->lod);
        return is_joined ? other : NONE;
    }
    if (is_buried)
        return NONE;

    hit reached = surface_step(kg, at, step, instance->epsilon + ASSUMED_LIFT * length3(step));
    if (reached.instance == NONE || !hit_has_texels(kg, &reached))
        return NONE;
    other = kg->instances[reached.instance].first_block * LANES +
            shape_texel(hit_triangle(kg, &reached), hit_uv(kg, &reached));
    if (other == texel || !texel_can_join(kg, other, at, step, false, &there) ||
        !points_are_connected(kg, at->position, at->normal, there.position, there.normal, at->lod))
        return NONE;
    return edge_make(kg, texel, other);
}

/* Finds the four edges of each texel of a block.
 *
 * Reads: texels, statuses.
 * Writes: texel_graph. */
KERNEL(join_texels, block_job, LANES)
{
    uint texel = job->block * LANES + lane;
    if (!texel_is_sampled(kg, texel))
        return;
    surface_point at = texel_point(kg, texel);
    for (uint direction = 0; direction < 4; direction++)
        kg->write.texel_graph[texel].towards[direction] = edge_find(kg, texel, &at, direction);
}
