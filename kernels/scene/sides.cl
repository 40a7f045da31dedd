/* Decides which side of a surface a ray meets. The back of a double-sided triangle that has texels is a
 * triangle of its own, its twin. The BVH holds only the first of the two. */

/* Returns the same point on the twin, whose last two corners are swapped. */
INLINE hit hit_twin(const kernel_globals *kg, const hit *found)
{
    hit twin = {found->distance, found->v, found->u, found->instance, hit_triangle(kg, found)->twin};
    return twin;
}

/* Returns the distance along a ray within which another surface coincides with a hit. `cosine` is between the
 * ray and the face. */
INLINE float hit_margin(const kernel_globals *kg, const hit *found, float cosine)
{
    return kg->instances[found->instance].epsilon / greater(cosine, GRAZING_COSINE) +
           found->distance * BOX_ROUNDING;
}

/* Returns the front that lies on the back that a ray has hit, or else the back's twin, or else that back. A
 * ray that leaves one solid straight into another keeps the back, which shows that it is buried. */
SHARED hit back_resolve(kernel_globals *kg, ray r, hit back, float cosine)
{
    float margin = hit_margin(kg, &back, cosine);
    r.start = greater(r.start, back.distance - margin), r.end = back.distance + margin;
    r.fronts_only = true;
    hit front = trace(kg, &r, false);
    if (front.instance != NONE &&
        !(hit_triangle(kg, &back)->is_solid && hit_triangle(kg, &front)->is_solid)) {
        front.distance = lesser(front.distance, back.distance);
        return front;
    }
    return hit_triangle(kg, &back)->twin == NONE ? back : hit_twin(kg, &back);
}

/* Returns the nearest hit, on the side that the ray sees. Unless it is a miss, `face` gets its geometric
 * normal. */
INLINE hit trace_side(kernel_globals *kg, const ray *r, float3 *face)
{
    hit found = trace(kg, r, false);
    if (found.instance == NONE)
        return found;
    *face = hit_face(kg, &found);
    float cosine = dot3(*face, r->direction);
    if (cosine > 0) {
        found = back_resolve(kg, *r, found, cosine);
        *face = hit_face(kg, &found);
    }
    return found;
}

/* A card of foliage is shaded by normals in its own plane, so light from behind counts, and the card does not
 * shadow itself. If a ray has hit the card that it starts on, this makes it start beyond and returns true. */
INLINE bool ray_leave_card(const kernel_globals *kg, ray *r, const hit *found)
{
    __global const instance_record *instance = kg->instances + found->instance;
    if (!(instance->flags & INSTANCE_HAS_CARDS) || !hit_triangle(kg, found)->is_card ||
        !(triangle_material(kg, instance, found->triangle)->flags &
          (MATERIAL_DOUBLE_SIDED | MATERIAL_SEE_THROUGH)))
        return false;
    float margin = hit_margin(kg, found, fabs(dot3(hit_face(kg, found), r->direction)));
    if (found->distance > 2 * margin)
        return false;
    r->start = found->distance + margin;
    return true;
}
