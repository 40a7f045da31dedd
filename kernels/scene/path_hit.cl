/* Traces one segment of a path, passing through see-through surfaces stochastically. */

typedef struct path_hit {
    hit found;
    float3 face;
    float3 albedo;  /* zero for a miss, and on the back of a single-sided face */
    float3 tint;    /* the throughput of the surfaces that were passed */
    float3 emitted; /* the MIS-weighted radiance of all emitters on the way, without the environment */
    bool is_back;
    bool is_lit_side; /* it is a front, or the back of a double-sided face */
    bool is_plain;    /* nothing on the way emits or is see-through */
} path_hit;

SHARED path_hit trace_path_hit(kernel_globals *kg, ray *r, const surface_point *from, float nee_ratio,
                               float random)
{
    path_hit end = {.tint = 1, .is_plain = true};
    for (uint i = 0; i < MOST_SEE_THROUGH_HITS; i++) {
        end.found = trace(kg, r, false);
        if (end.found.instance == NONE)
            break;
        evaluated_material material = material_evaluate(kg, &end.found);
        end.face = hit_face(kg, &end.found);
        bool is_back = dot3(end.face, r->direction) > 0;
        bool is_lit_side = !is_back || (material.flags & MATERIAL_DOUBLE_SIDED);
        end.is_plain &= !(material.flags & (MATERIAL_EMITS | MATERIAL_SEE_THROUGH));
        if (is_lit_side && largest(material.emission) > 0 &&
            !point_is_covered_by_vpls(from, r->direction * end.found.distance))
            end.emitted += end.tint * material.emission *
                           emitter_hit_weight(kg, from, r->direction, &end.found, nee_ratio);
        if (random >= material.pass_probability) {
            end.is_back = is_back, end.is_lit_side = is_lit_side;
            end.albedo = is_lit_side ? material.albedo : (float3)(0);
            break;
        }
        random /= material.pass_probability;
        end.tint *= material.transmittance / material.pass_probability;
        ray_pass_through(kg, r, &end.found);
    }
    return end;
}
