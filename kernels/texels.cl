/* Finds texels by their place on a surface, and the reverse. Texel t lies in block t / LANES. */

/* In texels: how far inside its triangle a sample stays, and the most that it is moved to get there. */
#define SAMPLE_INSET 0.003F
#define LONGEST_INSET_MOVE 0.25F

/* Light below this share of the frame's darkness does not count as changed. */
#define NEGLIGIBLE 0.01F

INLINE __global const instance_record *block_instance(const world *w, uint block)
{
    return w->instances + w->blocks[block].instance;
}

INLINE uint instance_viewer(const world *w, uint instance)
{
    return w->instances[instance].stands_for == NONE ? NONE : instance;
}

INLINE uint block_seed(const world *w, uint block)
{
    __global const instance_record *instance = block_instance(w, block);
    return hash_pair(hash_pair(instance->seed, w->frame->seed), block - instance->first_block);
}

INLINE seat_record texel_seat(const world *w, uint texel)
{
    __global const instance_record *instance = block_instance(w, texel / LANES);
    return w->seats[instance->first_seat + texel - instance->first_block * LANES];
}

INLINE bool texel_is_sampled(const world *w, uint texel)
{
    return w->finishes[texel].state >= STATE_BURIED;
}

/* Where a texel's light is kept in the frame's style, or NONE. */
INLINE uint texel_cell(const world *w, uint texel)
{
    uint sheet = w->sheets[texel / LANES];
    return sheet == NONE ? NONE : sheet * LANES + texel % LANES;
}

/* Adds to the light of all styles together, from which white is measured. */
INLINE void texel_add_total(const world *w, uint texel, float3 light)
{
    if (w->frame->adds_totals && w->finishes[texel].state > STATE_BURIED)
        w->totals[texel] += luminance(light);
}

INLINE place texel_place(const world *w, uint texel)
{
    __global const texel_record *record = w->texels + texel;
    place at = {load3(record->position), normal_unpack(record->normal), normal_unpack(record->face),
                instance_viewer(w, w->blocks[texel / LANES].instance)};
    return at;
}

/* Within its piece. */
INLINE int2 texel_coordinates(const world *w, uint texel)
{
    __global const block_record *block = w->blocks + texel / LANES;
    return (int2)(block->x * BLOCK_SIDE + texel % BLOCK_SIDE,
                  block->y * BLOCK_SIDE + texel % LANES / BLOCK_SIDE);
}

/* Counted from the first texel of a piece. */
INLINE uint piece_texel(uint blocks_wide, uint x, uint y)
{
    return (y / BLOCK_SIDE * blocks_wide + x / BLOCK_SIDE) * LANES + y % BLOCK_SIDE * BLOCK_SIDE +
           x % BLOCK_SIDE;
}

/* NONE past the edge of the piece. */
INLINE uint texel_beside(const world *w, uint texel, int2 offset)
{
    __global const block_record *block = w->blocks + texel / LANES;
    int2 at = texel_coordinates(w, texel) + offset;
    if ((uint)at.x >= block->blocks_wide * BLOCK_SIDE || (uint)at.y >= block->blocks_high * BLOCK_SIDE)
        return NONE;
    uint first_block = texel / LANES - block->y * block->blocks_wide - block->x;
    return first_block * LANES + piece_texel(block->blocks_wide, (uint)at.x, (uint)at.y);
}

INLINE float2 hit_uv(const world *w, const hit *found)
{
    __global const vec2 *uvs = hit_triangle(w, found)->uvs;
    float3 weights = hit_weights(found);
    return load2(uvs[0]) * weights.x + load2(uvs[1]) * weights.y + load2(uvs[2]) * weights.z;
}

/* The texel of the shape that holds `uv`, in the piece of the triangle. */
INLINE uint shape_texel(__global const triangle_record *triangle, float2 uv)
{
    uint x = (uint)lesser(greater(uv.x, 0.0F), (float)(triangle->blocks_wide * BLOCK_SIDE - 1));
    uint y = (uint)lesser(greater(uv.y, 0.0F), (float)(triangle->blocks_high * BLOCK_SIDE - 1));
    return triangle->first_block * LANES + piece_texel(triangle->blocks_wide, x, y);
}

/* A point of a triangle, ready to start rays from. */
typedef struct footing {
    place at;
    float3 axes[2]; /* a step of one texel along u and along v */
    float3 lift;    /* to the smooth surface that the normals imply */
} footing;

/* Draws a point near an edge towards the middle, so that it cannot lie in the plane of the next wall. */
INLINE float3 weights_inset(const float3 *corners, float3 weights, float inset, float longest_move)
{
    float3 sides = (float3)(length3(corners[2] - corners[1]), length3(corners[0] - corners[2]),
                            length3(corners[1] - corners[0]));
    float doubled_area = length3(cross3(corners[1] - corners[0], corners[2] - corners[0]));
    if (largest(sides * inset - weights * doubled_area) <= 0)
        return weights;
    float3 to_middle = sides / sum3(sides) - weights;
    float move = length3((corners[1] - corners[0]) * to_middle.y + (corners[2] - corners[0]) * to_middle.z);
    float share =
        lesser(inset * sum3(sides) / greater(doubled_area, 1e-30F), longest_move / greater(move, 1e-30F));
    return weights + to_middle * lesser(share, 1.0F);
}

/* Hanika, "Hacking the shadow terminator". */
INLINE float smooth_rise(__global const triangle_record *triangle, float3 point, float3 weights)
{
    float3 below;
    below.x = dot3(load3(triangle->corners[0]) - point, load3(triangle->normals[0]));
    below.y = dot3(load3(triangle->corners[1]) - point, load3(triangle->normals[1]));
    below.z = dot3(load3(triangle->corners[2]) - point, load3(triangle->normals[2]));
    return dot3(GREATER(below, (float3)(0)), weights);
}

SHARED footing footing_at(const world *w, hit point, uint viewer)
{
    __global const instance_record *instance = w->instances + point.instance;
    __global const triangle_record *triangle = hit_triangle(w, &point);
    float3 corners[3] = {load3(triangle->corners[0]), load3(triangle->corners[1]),
                         load3(triangle->corners[2])};
    float inset = greater(SAMPLE_INSET * instance->texel_size, 4 * instance->epsilon);
    float3 weights =
        weights_inset(corners, hit_weights(&point), inset, LONGEST_INSET_MOVE * instance->texel_size);
    point.u = weights.y, point.v = weights.z;

    footing stand;
    float3 edges[2] = {corners[1] - corners[0], corners[2] - corners[0]};
    float3 unplaced = corners[0] + edges[0] * weights.y + edges[1] * weights.z;
    stand.at.face = hit_face(w, &point);
    stand.at.normal = hit_normal(w, &point);
    stand.at.position = transform_point(&instance->to_world, unplaced) + stand.at.face * instance->epsilon;
    stand.at.viewer = viewer;
    float rise = smooth_rise(triangle, unplaced, weights);
    stand.lift = stand.at.normal * (rise > instance->epsilon ? rise : 0.0F);

    float2 a = load2(triangle->uvs[1]) - load2(triangle->uvs[0]),
           b = load2(triangle->uvs[2]) - load2(triangle->uvs[0]);
    float determinant = a.x * b.y - a.y * b.x;
    if (square(determinant) < 1e-20F) {
        basis around = basis_around(stand.at.face);
        stand.axes[0] = around.x * instance->texel_size, stand.axes[1] = around.y * instance->texel_size;
        return stand;
    }
    stand.axes[0] = (edges[0] * b.y - edges[1] * a.y) / determinant;
    stand.axes[1] = (edges[1] * a.x - edges[0] * b.x) / determinant;
    for (int i = 0; i < 2; i++) {
        float3 axis = transform_direction(&instance->to_world, stand.axes[i]);
        axis -= stand.at.face * dot3(axis, stand.at.face);
        stand.axes[i] = axis * lesser(0.5F * TOUCH_DISTANCE * instance->texel_size / length3(axis), 1.0F);
    }
    return stand;
}

INLINE hit seat_point(seat_record seat, uint instance)
{
    hit point = {0, seat.u, seat.v, instance, seat.triangle};
    return point;
}

/* Whether light varies smoothly between two nearby points: two flat faces must lie in one plane. */
INLINE bool places_agree(const place *a, const place *b)
{
    const float flat = 0.99995F, same_plane = 0.998F, same_curve = 0.85F;
    bool are_flat = dot3(a->normal, a->face) > flat && dot3(b->normal, b->face) > flat;
    return dot3(a->normal, b->normal) > (are_flat ? same_plane : same_curve);
}

/* Walks `step` along the surface, onto whatever continues it. A miss if something is in the way, or if no
 * front lies there. `height` is that of the point over the surface. */
SHARED hit surface_walk(world *w, const place *from, float3 step, float height)
{
    float arch = 0.3F * length3(step);
    float3 above = step + from->face * arch;
    hit blocker = feel(w, from->position, above, from->viewer, true), none = {0, 0, 0, NONE, NONE};
    if (blocker.instance != NONE)
        return none;
    hit below = feel(w, from->position + above, from->face * -2 * (arch + height), from->viewer, false);
    return below.instance != NONE && dot3(hit_face(w, &below), from->face) > 0 ? below : none;
}

/* Directions 0 to 3 are +u, +v, -u and -v. */
INLINE float3 axis_step(float3 u_axis, float3 v_axis, uint direction)
{
    return (direction & 1 ? v_axis : u_axis) * (direction & 2 ? -1.0F : 1.0F);
}
