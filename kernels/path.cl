/* Follows light backwards from a point, bounce by bounce. */

/* A path that carries less than this is ended by chance, and strengthened to this if it goes on. */
#define ROULETTE_THROUGHPUT 0.4F

/* Where a ray ends, having passed any see-through surfaces by chance. */
typedef struct landing {
    hit found;
    float3 face;
    float3 albedo;  /* zero on a miss, and on the back of a single-sided face */
    float3 tint;    /* of what was passed */
    float3 emitted; /* by all that was met, the sky apart */
    bool is_back;
    bool is_plain; /* nothing on the way emits, or is see-through */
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
        if (is_lit_side && (coat.flags & MATERIAL_EMITS))
            end.emitted +=
                end.tint * coat.emission * emitter_met_share(w, from, r->direction, &end.found, ratio);
        if (random >= coat.pass_chance) {
            end.is_back = is_back;
            end.albedo = is_lit_side ? coat.albedo : (float3)(0);
            break;
        }
        random /= coat.pass_chance;
        end.tint *= coat.passed / coat.pass_chance;
        ray_pass(w, r, &end.found);
    }
    return end;
}

/* An estimate of the irradiance that comes to a point of a path straight from a source. */
INLINE float3 sources_sample(world *w, const place *at, sampler *numbers)
{
    float3 sum = lights_bounced(w, at, numbers);
    for (uint kind = 0; kind < GLOW_KINDS; kind++) {
        if (glow_is_aimed_at(w, kind)) {
            arrival sample = glow_sample(w, kind, at, sampler_next(numbers));
            sum += arrival_irradiance(&sample, at);
        }
    }
    return sum;
}

INLINE float3 place_scatter(const place *at, float2 random)
{
    return place_keep_outside(at, basis_apply(basis_around(at->normal), cosine_direction(random)));
}

typedef struct path {
    float3 radiance;
    float first_distance; /* FAR_AWAY if it met nothing */
    bool met_back;        /* at first */
} path;

/* What comes back along `r`, less the share of the sources that aiming from `from` accounts for. */
INLINE path path_follow(world *w, place from, ray r, uint bounces, sampler *numbers)
{
    path result = {(float3)(0), FAR_AWAY, false};
    float3 throughput = 1;
    for (uint bounce = 0;; bounce++) {
        landing end = ray_land(w, &r, &from, 1, sampler_aside(numbers, 0));
        result.radiance += throughput * end.emitted;
        throughput *= end.tint;
        if (end.found.instance == NONE) {
            result.radiance += throughput * sky_met(w, &from, r.direction, 1);
            return result;
        }
        if (bounce == 0)
            result.first_distance = end.found.distance, result.met_back = end.is_back;
        throughput *= end.albedo;
        if (bounce == bounces || largest(throughput) <= 0)
            return result;

        from = hit_place(w, &r, &end.found, end.face);
        result.radiance += throughput * sources_sample(w, &from, numbers) / PI;

        float2 random = sampler_next(numbers);
        float survival = lesser(largest(throughput) / ROULETTE_THROUGHPUT, 1.0F);
        if (random.x >= survival)
            return result;
        throughput /= survival;
        r = ray_make(from.position, place_scatter(&from, (float2)(random.x / survival, random.y)), FAR_AWAY,
                     from.viewer);
    }
}
