/* Where a ray ends, having passed any see-through surfaces by chance. */

typedef struct landing {
    hit found;
    float3 face;
    float3 albedo;  /* zero on a miss, and on the back of a single-sided face */
    float3 tint;    /* of what was passed */
    float3 emitted; /* by all that was met, the sky apart */
    bool is_back;
    bool is_lit_side; /* a front, or the back of a double-sided face */
    bool is_plain;    /* nothing on the way emits, or is see-through */
} landing;

SHARED landing ray_land(world *w, ray *r, const place *from, float ratio, float random)
{
    landing end = {.tint = 1, .is_plain = true};
    for (uint layer = 0; layer < MOST_LAYERS; layer++) {
        end.found = trace(w, r, false);
        if (end.found.instance == NONE)
            break;
        coating coat = coating_at(w, &end.found);
        end.face = hit_face(w, &end.found);
        bool is_back = dot3(end.face, r->direction) > 0;
        bool is_lit_side = !is_back || (coat.flags & MATERIAL_DOUBLE_SIDED);
        end.is_plain &= !(coat.flags & (MATERIAL_EMITS | MATERIAL_SEE_THROUGH));
        if (is_lit_side && largest(coat.emission) > 0 &&
            !place_sees_splash(from, r->direction * end.found.distance))
            end.emitted +=
                end.tint * coat.emission * emitter_met_share(w, from, r->direction, &end.found, ratio);
        if (random >= coat.pass_chance) {
            end.is_back = is_back, end.is_lit_side = is_lit_side;
            end.albedo = is_lit_side ? coat.albedo : (float3)(0);
            break;
        }
        random /= coat.pass_chance;
        end.tint *= coat.passed / coat.pass_chance;
        ray_pass(w, r, &end.found);
    }
    return end;
}
