/* Traces one segment of a path, passing through see-through surfaces stochastically. */

typedef struct path_hit {
    hit found;
    float3 face;
    float3 albedo;       /* zero for a miss, and on the back of a single-sided face */
    float3 translucency; /* the share of the light from behind that it scatters towards the ray's origin */
    float3 tint;         /* the throughput of the surfaces that were passed */
    float3 emitted;      /* the MIS-weighted radiance of all emitters on the way, without the environment */
    bool is_back;
    bool is_lit_side; /* it is a front, or the back of a double-sided face */
    bool is_plain;    /* nothing on the way emits or is see-through */
} path_hit;

SHARED path_hit trace_path_hit(kernel_globals *kg, ray *r, const surface_point *from, float nee_ratio,
                               float random)
{
    path_hit end = {.tint = 1, .is_plain = true};
    for (uint i = 0; i < MOST_SEE_THROUGH_HITS; i++) {
        end.found = trace_side(kg, r, &end.face);
        if (end.found.instance == NONE)
            break;
        evaluated_material material = material_evaluate(kg, &end.found);
        bool is_back = dot3(end.face, r->direction) > 0;
        bool is_lit_side = !is_back || (material.flags & MATERIAL_DOUBLE_SIDED);
        end.is_plain &= !(material.flags & (MATERIAL_EMITS | MATERIAL_SEE_THROUGH));
        if (is_lit_side && largest(material.emission) > 0 &&
            !emitter_is_covered_by_vpls(kg, from, &end.found, r->direction * end.found.distance))
            end.emitted += end.tint * material.emission *
                           emitter_hit_weight(kg, from, r->direction, &end.found, nee_ratio);
        if (random >= material.pass_probability) {
            end.is_back = is_back, end.is_lit_side = is_lit_side;
            end.albedo = is_lit_side ? material.albedo : (float3)(0);
            end.translucency = material.translucency;
            break;
        }
        random /= material.pass_probability;
        end.tint *= material.transmittance / material.pass_probability;
        ray_pass_through(kg, r, &end.found);
    }
    return end;
}

/* Moves a hit to the other side of its translucent surface, whose translucency becomes its albedo. Returns
 * the point there. */
SHARED surface_point path_hit_cross(const kernel_globals *kg, const ray *r, path_hit *end)
{
    float side = end->is_back ? 1.0F : -1.0F;
    float3 face = end->face * side;
    if (hit_triangle(kg, &end->found)->twin == NONE)
        end->is_back = !end->is_back;
    else
        end->found = hit_twin(kg, &end->found), end->face = face, side = 1;
    end->albedo = end->translucency;
    surface_point at = {hit_position(kg, &end->found) + face * kg->instances[end->found.instance].epsilon,
                        hit_normal(kg, &end->found) * side, face, r->lod};
    return at;
}

/* Returns the point from which a path goes on. At a translucent surface it picks a side in proportion to the
 * light that each passes on, and divides the hit's albedo by that probability. */
INLINE surface_point path_hit_scatter(const kernel_globals *kg, const ray *r, path_hit *end, float random)
{
    float through = sum3(end->translucency);
    if (through > 0) {
        float probability = through / (through + sum3(end->albedo));
        if (random < probability) {
            surface_point behind = path_hit_cross(kg, r, end);
            end->albedo /= probability;
            return behind;
        }
        end->albedo /= 1 - probability;
    }
    return hit_point(kg, r, &end->found, end->face);
}
