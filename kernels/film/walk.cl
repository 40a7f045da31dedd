/* Visits the square window around a texel by walking the texel graph, so that the window stops at walls and
 * continues across seams. */

/* In texels: the window reaches this far from its centre, which sets the denoiser's widest kernel. */
#define WALK_RADIUS 6

/* Follows one edge, and turns `direction` into the axes of the new texel. Returns false if there is no
 * edge. */
INLINE bool walk_advance(const kernel_globals *kg, uint *texel, uint *direction)
{
    uint edge = kg->texel_graph[*texel].towards[*direction];
    if (edge == NONE)
        return false;
    *texel = edge & TEXEL_EDGE_TARGET;
    if (edge != *texel)
        *direction = edge_turn(edge, *direction);
    return true;
}

/* Does the same along the window's central row, and also turns the direction of its columns. */
INLINE bool walk_advance_row(const kernel_globals *kg, uint *texel, uint *along, uint *across)
{
    *across = edge_turn(kg->texel_graph[*texel].towards[*along], *across);
    return walk_advance(kg, texel, along);
}

/* Walks from `centre` along its row, and from each texel of that row along its column. It runs TAP for each
 * `texel` at the offset (`x`, `y`), and COLUMN_END after each column. */
#define WALK(centre, TAP, COLUMN_END)                                                                        \
    for (int side = -1; side <= 1; side += 2) {                                                              \
        uint row_texel = centre, along = side < 0 ? 2 : 0, across = 1;                                       \
        for (int x = side < 0 ? 0 : 1; x * side <= WALK_RADIUS; x += side) {                                 \
            if (x != 0 && !walk_advance_row(kg, &row_texel, &along, &across))                                \
                break;                                                                                       \
            for (int sign = -1; sign <= 1; sign += 2) {                                                      \
                uint texel = row_texel, direction = sign < 0 ? across ^ 2 : across;                          \
                for (int y = sign < 0 ? 0 : 1; y * sign <= WALK_RADIUS; y += sign) {                         \
                    if (y != 0 && !walk_advance(kg, &texel, &direction))                                     \
                        break;                                                                               \
                    TAP;                                                                                     \
                }                                                                                            \
            }                                                                                                \
            COLUMN_END;                                                                                      \
        }                                                                                                    \
    }

/* An edge of the bounce term lies between two texels if one has over this many times the other's light, and
 * their squared difference is over this many times its variance. Nothing is filtered across one. */
#define EDGE_CONTRAST 1.6F
#define EDGE_THRESHOLD 9.0F

/* `dispersion` is a texel's variance over its luminance, which is the same on both sides for light that paths
 * find by chance. */
INLINE bool is_light_edge(float a, float b, float dispersion)
{
    return greater(a, b) > EDGE_CONTRAST * lesser(a, b) &&
           square(a - b) > EDGE_THRESHOLD * dispersion * (a + b);
}
