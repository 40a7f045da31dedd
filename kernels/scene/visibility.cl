/* Visibility queries: shadow rays, and the short segments that tell whether a wall parts two points. */

/* A ray that has passed this many see-through surfaces counts as blocked, which bounds its cost. */
#define MOST_SEE_THROUGH_HITS 64
/* As a fraction of a segment's length: a flatter arch than this is traced as one straight segment. */
#define LEAST_ARCH 1e-4F

/* Makes a ray continue behind a see-through surface. It can still hit an opaque surface in the same plane,
 * such as the wall under a decal. */
INLINE void ray_pass_through(const kernel_globals *kg, ray *r, const hit *found)
{
    float margin = kg->instances[found->instance].epsilon + found->distance * BOX_ROUNDING;
    r->start = greater(r->start, found->distance - 2 * margin);
    r->skip = found->distance + margin;
}

/* Returns the fraction of light that travels the length of a ray. If an opaque surface blocks it, the ray is
 * shortened to end there. That is the nearest such surface, unless `any` is set. */
SHARED float3 trace_transmittance(kernel_globals *kg, ray *r, bool any)
{
    float3 transmittance = 1;
    for (uint i = 0; i < MOST_SEE_THROUGH_HITS && largest(transmittance) > 0; i++) {
        hit found = trace(kg, r, any);
        if (found.instance == NONE)
            return transmittance;
        if (ray_leave_card(kg, r, &found))
            continue;
        if (hit_is_opaque(kg, &found)) {
            r->end = found.distance;
            break;
        }
        /* See-through surfaces must be passed in order, so an any-hit ray that finds one starts again. */
        if (!any) {
            transmittance *= material_evaluate(kg, &found).transmittance;
            ray_pass_through(kg, r, &found);
        }
        any = false;
    }
    return 0;
}

/* Traces from `origin` to `origin + step` against opaque geometry only, with no slack at the triangles'
 * edges. The hit's distance is a fraction of the step. */
INLINE hit trace_segment(kernel_globals *kg, float3 origin, float3 step, uint lod, bool any)
{
    ray r = {origin, step, 0, 1, FAR_AWAY, 0, lod};
    float3 face;
    return any ? trace(kg, &r, true) : trace_side(kg, &r, &face);
}

/* Returns whether no wall stands between two nearby points of a surface. The test follows an arch of two
 * segments, which clears the surface's own curvature. */
SHARED bool points_are_connected(kernel_globals *kg, float3 a, float3 a_normal, float3 b, float3 b_normal,
                                 uint lod)
{
    float3 step = b - a, up = unit(a_normal + b_normal);
    float rise = 0.5F * length3(step) * length3(a_normal - b_normal) +
                 square(dot3(step, up)) / greater(length3(step), TINY_LENGTH);
    if (rise > LEAST_ARCH * length3(step)) {
        float3 apex = a + 0.5F * step + up * rise;
        if (trace_segment(kg, a, apex - a, lod, true).instance != NONE)
            return false;
        a = apex;
    }
    return trace_segment(kg, a, b - a, lod, true).instance == NONE;
}
