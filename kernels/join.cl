/* Joins each texel to its four neighbours on the surface, across charts and objects but never through a wall.
 * The denoiser walks this graph. */

INLINE int2 direction_offset(uint direction)
{
    int sign = direction & 2 ? -1 : 1;
    return direction & 1 ? (int2)(0, sign) : (int2)(sign, 0);
}

/* What a direction of one texel is called by the texel that a step leads to. */
INLINE uint step_turn(uint step, uint direction)
{
    return ((step & STEP_MIRRORED ? -direction : direction) + (step >> STEP_TURN_SHIFT)) & 3;
}

INLINE uint step_make(const world *w, uint from, uint to)
{
    float3 u = load3(w->texels[from].axes[0]), v = load3(w->texels[from].axes[1]);
    float3 other_u = load3(w->texels[to].axes[0]), other_v = load3(w->texels[to].axes[1]);
    float along = dot3(u, unit(other_u)), across = dot3(u, unit(other_v));
    uint turn = square(along) >= square(across) ? (along < 0 ? 2 : 0) : (across < 0 ? 3 : 1);
    bool is_mirrored = dot3(cross3(u, v), cross3(other_u, other_v)) < 0;
    return to | turn << STEP_TURN_SHIFT | (is_mirrored ? STEP_MIRRORED : 0);
}

/* Whether `other` can be a neighbour of a texel at `at`, one `step` away. */
INLINE bool texel_fits(const world *w, uint other, const place *at, float3 step, bool is_buried, place *there)
{
    if (other == NONE || !texel_is_sampled(w, other) ||
        (w->finishes[other].state == STATE_BURIED) != is_buried)
        return false;
    *there = texel_place(w, other);
    float3 apart = there->position - at->position;
    return dot3(apart, apart) < square(1 + EXIT_REACH) * dot3(step, step) && places_agree(at, there);
}

INLINE uint step_find(world *w, uint texel, const place *at, uint direction)
{
    __global const texel_record *record = w->texels + texel;
    __global const instance_record *instance = block_instance(w, texel / LANES);
    float3 step = axis_step(load3(record->axes[0]), load3(record->axes[1]), direction);
    bool is_buried = w->finishes[texel].state == STATE_BURIED;

    place there;
    uint other = texel_beside(w, texel, direction_offset(direction));
    if (texel_fits(w, other, at, step, is_buried, &there)) {
        float3 aside = there.position - at->position - step;
        bool is_clear = (record->clearances >> 8 * direction & 0xff) == 0xff &&
                        (w->texels[other].clearances >> 8 * (direction ^ 2) & 0xff) == 0xff &&
                        dot3(aside, aside) < 0.01F * dot3(step, step);
        bool is_joined =
            is_clear || are_connected(w, at->position, at->normal, there.position, there.normal, at->viewer);
        return is_joined ? other : NONE;
    }
    if (is_buried)
        return NONE;

    hit landed = surface_walk(w, at, step, instance->epsilon + 0.25F * length3(step));
    if (landed.instance == NONE || w->instances[landed.instance].first_block == NONE)
        return NONE;
    other = w->instances[landed.instance].first_block * LANES +
            shape_texel(hit_triangle(w, &landed), hit_uv(w, &landed));
    if (other == texel || !texel_fits(w, other, at, step, false, &there) ||
        !are_connected(w, at->position, at->normal, there.position, there.normal, at->viewer))
        return NONE;
    return step_make(w, texel, other);
}

KERNEL(join_texels, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_sampled(w, texel))
        return;
    place at = texel_place(w, texel);
    for (uint direction = 0; direction < 4; direction++)
        w->steps[texel].towards[direction] = step_find(w, texel, &at, direction);
}
