/* Turns a point of a triangle into a safe origin for rays, and steps from there along the surface. */

/* In texels: a sample stays this far inside its triangle, so that it cannot lie in the plane of the next
 * wall. */
#define SAMPLE_INSET 0.003F
/* In texels: the most that a sample is moved for that, which matters in slivers. */
#define LONGEST_INSET_MOVE 0.25F
/* In texels to the fourth power: below this squared determinant, a triangle's light-map coordinates give no
 * usable axes. */
#define DEGENERATE_UVS 1e-20F
/* As a fraction of a step's length: a step along the surface rises this high, to clear its curvature. */
#define STEP_ARCH 0.3F

/* A surface point with the axes of the light map there. */
typedef struct texel_frame {
    surface_point at;
    float3 axes[2]; /* a step of one texel along u, and along v */
    float3 lift;    /* the offset to the smooth surface that the shading normals imply */
    float size;     /* metres: the side of a texel on this chart */
} texel_frame;

/* Moves barycentric weights towards the triangle's incentre if they lie within `inset` of an edge. */
INLINE float3 weights_inset(const float3 *corners, float3 weights, float inset, float longest_move)
{
    float3 sides = (float3)(length3(corners[2] - corners[1]), length3(corners[0] - corners[2]),
                            length3(corners[1] - corners[0]));
    float doubled_area = length3(cross3(corners[1] - corners[0], corners[2] - corners[0]));
    if (largest(sides * inset - weights * doubled_area) <= 0)
        return weights;
    float3 to_centre = sides / sum3(sides) - weights;
    float move = length3((corners[1] - corners[0]) * to_centre.y + (corners[2] - corners[0]) * to_centre.z);
    float share =
        lesser(inset * sum3(sides) / greater(doubled_area, TINY), longest_move / greater(move, TINY));
    return weights + to_centre * lesser(share, 1.0F);
}

/* Returns the height of the smooth surface over a point, as in Hanika, "Hacking the shadow terminator". */
INLINE float smooth_rise(__global const triangle_record *triangle, float3 point, float3 weights)
{
    float3 below;
    below.x = dot3(load3(triangle->corners[0]) - point, load3(triangle->normals[0]));
    below.y = dot3(load3(triangle->corners[1]) - point, load3(triangle->normals[1]));
    below.z = dot3(load3(triangle->corners[2]) - point, load3(triangle->normals[2]));
    return dot3(GREATER(below, (float3)(0)), weights);
}

SHARED texel_frame texel_frame_at(const kernel_globals *kg, hit point, uint lod)
{
    __global const instance_record *instance = kg->instances + point.instance;
    __global const triangle_record *triangle = hit_triangle(kg, &point);
    float3 corners[3] = {load3(triangle->corners[0]), load3(triangle->corners[1]),
                         load3(triangle->corners[2])};
    float inset = greater(SAMPLE_INSET * triangle->texel_size, 4 * instance->epsilon);
    float3 weights =
        weights_inset(corners, hit_weights(&point), inset, LONGEST_INSET_MOVE * triangle->texel_size);
    point.u = weights.y, point.v = weights.z;

    texel_frame frame;
    float3 edges[2] = {corners[1] - corners[0], corners[2] - corners[0]};
    float3 in_shape = corners[0] + edges[0] * weights.y + edges[1] * weights.z;
    frame.at.face = hit_face(kg, &point);
    frame.at.normal = hit_normal(kg, &point);
    frame.at.position = transform_point(&instance->to_world, in_shape) + frame.at.face * instance->epsilon;
    frame.at.lod = lod;
    frame.size = triangle->texel_size;
    float rise = triangle->is_card ? 0.0F : smooth_rise(triangle, in_shape, weights);
    frame.lift = frame.at.normal * (rise > instance->epsilon ? rise : 0.0F);

    float2 a = load2(triangle->uvs[1]) - load2(triangle->uvs[0]),
           b = load2(triangle->uvs[2]) - load2(triangle->uvs[0]);
    float determinant = a.x * b.y - a.y * b.x;
    if (square(determinant) < DEGENERATE_UVS) {
        basis around = basis_around(frame.at.face);
        frame.axes[0] = around.x * triangle->texel_size, frame.axes[1] = around.y * triangle->texel_size;
        return frame;
    }
    frame.axes[0] = (edges[0] * b.y - edges[1] * a.y) / determinant;
    frame.axes[1] = (edges[1] * a.x - edges[0] * b.x) / determinant;
    /* A stretched chart has long axes. They are clamped so that two steps stay within TEXEL_REACH. */
    for (int i = 0; i < 2; i++) {
        float3 axis = transform_direction(&instance->to_world, frame.axes[i]);
        axis -= frame.at.face * dot3(axis, frame.at.face);
        frame.axes[i] = axis * lesser(0.5F * TEXEL_REACH * triangle->texel_size / length3(axis), 1.0F);
    }
    return frame;
}

/* Returns whether the normals of two nearby points are alike enough for light to vary smoothly between them.
 * Two flat-shaded faces must lie in nearly one plane, while a curved surface may turn further. */
INLINE bool normals_agree(const surface_point *a, const surface_point *b)
{
    /* These are the cosines of about 0.6, 3.6 and 32 degrees. */
    const float flat = 0.99995F, same_plane = 0.998F, same_curve = 0.85F;
    bool are_flat = dot3(a->normal, a->face) > flat && dot3(b->normal, b->face) > flat;
    return dot3(a->normal, b->normal) > (are_flat ? same_plane : same_curve);
}

/* Steps along the surface, onto whatever geometry continues it. Returns a miss if something is in the way, or
 * if no front face lies there. `height` is the height of `from` over its surface. */
SHARED hit surface_step(kernel_globals *kg, const surface_point *from, float3 step, float height)
{
    float arch = STEP_ARCH * length3(step);
    float3 above = step + from->face * arch;
    hit blocker = trace_segment(kg, from->position, above, from->lod, true), none = {0, 0, 0, NONE, NONE};
    if (blocker.instance != NONE)
        return none;
    hit below =
        trace_segment(kg, from->position + above, from->face * -2 * (arch + height), from->lod, false);
    return below.instance != NONE && dot3(hit_face(kg, &below), from->face) > 0 ? below : none;
}
