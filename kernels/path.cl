/* Follows light backwards from a point, bounce by bounce. */

/* A path that carries less than this is ended by chance, and strengthened to this if it goes on. */
#define ROULETTE_THROUGHPUT 0.4F
/* With which a point of a path, after its first, looks for splashes. */
#define SPLASH_CHANCE 0.25F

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

INLINE float3 splashes_sample(world *w, const place *at, const sampler *numbers)
{
    float3 sum = 0;
    for (uint kind = 0; kind < 2 && sampler_aside(numbers, 1) < SPLASH_CHANCE; kind++) {
        if (!splash_has_sources(w, kind))
            continue;
        float2 where = (float2)(sampler_aside(numbers, 2), sampler_aside(numbers, 3));
        float2 whither = (float2)(sampler_aside(numbers, 4), sampler_aside(numbers, 5));
        arrival sample = splash_sample(w, at, kind, where, whither, sampler_aside(numbers, 6));
        sum += arrival_irradiance(&sample, at);
    }
    return sum / SPLASH_CHANCE;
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

/* What comes back along `r`, less the share of the sources that aiming from `from` accounts for, and less the
 * splashes that it sees, unless it is in open space. */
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

        bool is_watched = !place_is_in_space(&from);
        from = hit_place(w, &r, &end.found, end.face);
        uint site = patches_have_favourites(w) && !end.is_back ? hit_site(w, &end.found) : NONE;
        if (site != NONE)
            place_take_favourite(w, &from, w->instances[end.found.instance].first_patch + site);
        from.watcher = is_watched ? r.origin - from.position : (float3)(0);
        result.radiance += throughput * sources_sample(w, &from, numbers) * (1 / PI);
        if (bounce + 1 < bounces)
            result.radiance += throughput * splashes_sample(w, &from, numbers) * (1 / PI);

        float2 random = sampler_next(numbers);
        float survival = lesser(largest(throughput) / ROULETTE_THROUGHPUT, 1.0F);
        if (random.x >= survival)
            return result;
        throughput /= survival;
        r = ray_make(from.position, place_scatter(&from, (float2)(random.x / survival, random.y)), FAR_AWAY,
                     from.viewer);
    }
}
