/* The points at which light is gathered, and the geometry of a surface where a ray has hit it. */

/* A point at which light is gathered. A probe is one too: it lies in open space, and both its normals are
 * zero. */
typedef struct surface_point {
    float3 position;
    float3 normal, face; /* the shading normal and the geometric one */
    uint lod;            /* as in a ray */
    /* The vector to the previous vertex of the path, if that vertex samples virtual point lights; otherwise
     * zero. */
    float3 to_previous;
    uint guided_lamp;        /* an index in `lights` */
    float guide_probability; /* with which that lamp is sampled in place of the light tree */
} surface_point;

/* As a fraction of a source's distance from a receiver. Surfaces this near to the source reflect its light to
 * the receiver through virtual point lights (VPLs), and not through paths. */
#define VPL_REACH 0.2F

/* Returns whether the previous vertex has already counted, through its VPLs, the light that this point
 * reflects from a source. A path must leave that light out. */
INLINE bool point_is_covered_by_vpls(const surface_point *at, float3 to_source)
{
    return dot3(to_source, to_source) <
           square(VPL_REACH) * dot3(to_source - at->to_previous, to_source - at->to_previous);
}

INLINE bool point_is_in_space(const surface_point *at)
{
    return dot3(at->normal, at->normal) == 0;
}

/* Returns the cosine factor for light from a direction, which is 1 in open space. */
INLINE float point_cosine(const surface_point *at, float3 direction)
{
    return point_is_in_space(at) ? 1.0F : greater(dot3(at->normal, direction), 0.0F);
}

/* Returns the pdf, per solid angle, with which a path leaves the point in a direction. Surfaces are
 * Lambertian, and a probe samples the sphere uniformly. */
INLINE float bsdf_pdf(const surface_point *at, float3 direction)
{
    return point_is_in_space(at) ? 1 / (4 * PI) : greater(dot3(at->normal, direction), 0.0F) / PI;
}

/* A shading normal can send a ray into its own triangle. This mirrors such a ray back out, which loses no
 * energy. */
INLINE float3 point_keep_outside(const surface_point *at, float3 direction)
{
    return direction - at->face * (2 * lesser(dot3(direction, at->face), 0.0F));
}

/* Samples the direction in which a path leaves a surface, before it is kept outside. */
INLINE float3 bsdf_direction(const surface_point *at, float2 random)
{
    return basis_apply(basis_around(at->normal), cosine_direction(random));
}

INLINE float3 bsdf_sample(const surface_point *at, float2 random)
{
    return point_keep_outside(at, bsdf_direction(at, random));
}

/* Returns the barycentric weights of the triangle's three corners. */
INLINE float3 hit_weights(const hit *found)
{
    return (float3)(1 - found->u - found->v, found->u, found->v);
}

INLINE __global const triangle_record *hit_triangle(const kernel_globals *kg, const hit *found)
{
    return kg->triangles + kg->instances[found->instance].first_triangle + found->triangle;
}

/* Returns the geometric normal of the triangle's front. */
INLINE float3 hit_face(const kernel_globals *kg, const hit *found)
{
    return unit(
        transform_transposed(&kg->instances[found->instance].to_local, load3(hit_triangle(kg, found)->face)));
}

INLINE float3 corners_interpolate(__global const vec3 *values, float3 weights)
{
    return load3(values[0]) * weights.x + load3(values[1]) * weights.y + load3(values[2]) * weights.z;
}

INLINE float3 hit_position(const kernel_globals *kg, const hit *found)
{
    return transform_point(&kg->instances[found->instance].to_world,
                           corners_interpolate(hit_triangle(kg, found)->corners, hit_weights(found)));
}

/* Returns the shading normal of the triangle's front. */
INLINE float3 hit_normal(const kernel_globals *kg, const hit *found)
{
    float3 in_shape = corners_interpolate(hit_triangle(kg, found)->normals, hit_weights(found));
    return unit(transform_transposed(&kg->instances[found->instance].to_local, in_shape));
}

/* An offset along a ray is divided by the cosine to the surface, but never by less than this, so that it
 * stays finite. */
#define GRAZING_COSINE 1e-6F

/* Returns the point from which a path continues, on the side that the ray came from. The point is offset back
 * along the ray, which is known to be unobstructed. An offset along the normal could cross the other wall of
 * a sharp corner. */
INLINE surface_point hit_point(const kernel_globals *kg, const ray *r, const hit *found, float3 face)
{
    float cosine = dot3(face, r->direction), side = cosine > 0 ? -1.0F : 1.0F;
    float epsilon = kg->instances[found->instance].epsilon + found->distance * BOX_ROUNDING;
    float offset = lesser(epsilon / greater(-side * cosine, GRAZING_COSINE), found->distance);
    surface_point at = {r->origin + r->direction * (found->distance - offset), hit_normal(kg, found) * side,
                        face * side, r->lod};
    return at;
}
