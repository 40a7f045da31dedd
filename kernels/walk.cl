/* Visits the texels around one, along the graph that join_texels has made. */

#define WALK_RADIUS 6

INLINE bool rib_advance(const world *w, uint *texel, uint *direction)
{
    uint step = w->steps[*texel].towards[*direction];
    if (step == NONE)
        return false;
    *texel = step & STEP_TEXEL;
    if (step != *texel)
        *direction = step_turn(step, *direction);
    return true;
}

INLINE bool spine_advance(const world *w, uint *texel, uint *along, uint *across)
{
    *across = step_turn(w->steps[*texel].towards[*along], *across);
    return rib_advance(w, texel, along);
}

/* Walks the graph from `middle` along a spine, and from each texel of that along a rib. It does TAP for each
 * `texel` at (x, y), and RIB_END after each rib. */
#define WALK(middle, TAP, RIB_END)                                                                           \
    for (int side = -1; side <= 1; side += 2) {                                                              \
        uint spine = middle, along = side < 0 ? 2 : 0, across = 1;                                           \
        for (int x = side < 0 ? 0 : 1; x * side <= WALK_RADIUS; x += side) {                                 \
            if (x != 0 && !spine_advance(w, &spine, &along, &across))                                        \
                break;                                                                                       \
            for (int sign = -1; sign <= 1; sign += 2) {                                                      \
                uint texel = spine, direction = sign < 0 ? across ^ 2 : across;                              \
                for (int y = sign < 0 ? 0 : 1; y * sign <= WALK_RADIUS; y += sign) {                         \
                    if (y != 0 && !rib_advance(w, &texel, &direction))                                       \
                        break;                                                                               \
                    TAP;                                                                                     \
                }                                                                                            \
            }                                                                                                \
            RIB_END;                                                                                         \
        }                                                                                                    \
    }

/* About how many texels a walk finds, as a share of the most that it can. A way that leaves the block is
 * taken to go on, so that a shard need join no block but its own. */
INLINE float walk_share(const world *w, uint middle)
{
    uint lengths[2] = {1, 1};
    for (uint way = 0; way < 4; way++) {
        uint texel = middle, direction = way, steps = 0;
        while (steps < WALK_RADIUS && rib_advance(w, &texel, &direction))
            steps = texel / LANES == middle / LANES ? steps + 1 : WALK_RADIUS;
        lengths[way & 1] += steps;
    }
    return (float)(lengths[0] * lengths[1]) / square(2 * WALK_RADIUS + 1);
}
