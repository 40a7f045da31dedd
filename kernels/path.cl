/* Follows light backwards from a point, bounce by bounce, until the cache can tell the rest. */

/* A path that carries less than this is ended by chance, and strengthened to this if it goes on. */
#define ROULETTE_THROUGHPUT 0.4F
/* With which a point of a path, after its first, looks for splashes. */
#define SPLASH_CHANCE 0.25F
/* In patch sizes: a path that has come less far would show the patches of the cache. */
#define NEAREST_CACHE 1.5F
/* The cache has the right number of bounces for the first point that a path meets. It serves later ones where
 * light dies out before that number: with this many, and an albedo under this. */
#define MANY_BOUNCES 64
#define FADING_ALBEDO 0.95F
/* Of aimed samples to paths, where an emitter's light is left to aiming alone. */
#define AIMING_ALONE 1e12F

/* An estimate of the irradiance that comes to a point of a path straight from a source. */
INLINE float3 sources_sample(world *w, const place *at, sampler *numbers, float emitter_ratio)
{
    float3 sum = lights_bounced(w, at, numbers);
    for (uint kind = 0; kind < GLOW_KINDS; kind++) {
        if (glow_is_aimed_at(w, kind)) {
            arrival sample =
                glow_sample(w, kind, at, sampler_next(numbers), kind == GLOW_EMITTERS ? emitter_ratio : 1);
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

/* It gathers what comes back along its first ray, less the share of the sources that aiming from its start
 * accounts for, and less the splashes that its start sees, unless that is in open space. */
typedef struct path {
    place from;
    ray next;
    float3 throughput, radiance;
    uint bounce, bounces; /* so far, and at most */
    float emitter_ratio;  /* for the next ray */
    bool reads_cache;
    uint missed;          /* the group whose cache it needed and found empty, or 0 */
    float first_distance; /* FAR_AWAY if it met nothing */
    bool met_back;        /* at first */
} path;

INLINE path path_begin(place from, ray first, uint bounces)
{
    path begun = {from, first, (float3)(1), (float3)(0), 0, bounces, 1, false, 0, FAR_AWAY, false};
    return begun;
}

/* Whether the path, which has just come to a patch, may end on that one's cache. */
INLINE bool path_may_end(const world *w, path *p, uint patch, const landing *end)
{
    __global const instance_record *instance = w->instances + end->found.instance;
    bool fits = p->bounce == 0 || (p->bounces >= MANY_BOUNCES && largest(end->albedo) < FADING_ALBEDO);
    if (!p->reads_cache || patch == NO_PATCH || !fits ||
        end->found.distance < NEAREST_CACHE * instance->patch_size ||
        !patch_is_within(w->patches + patch, &p->from, w->patches[patch].calm, instance->epsilon))
        return false;
    p->missed = w->cached_groups[patch / LANES] ? 0 : patch / LANES;
    return p->missed || w->cache[patch].x >= 0;
}

/* Traces the next ray, and yields whether the path goes on. */
INLINE bool path_step(world *w, path *p, sampler *numbers)
{
    landing end = ray_land(w, &p->next, &p->from, p->emitter_ratio, sampler_aside(numbers, 0));
    p->radiance += p->throughput * end.emitted;
    p->throughput *= end.tint;
    if (end.found.instance == NONE) {
        p->radiance += p->throughput * sky_met(w, &p->from, p->next.direction, 1);
        return false;
    }
    if (p->bounce == 0)
        p->first_distance = end.found.distance, p->met_back = end.is_back;
    p->throughput *= end.albedo;
    if (p->bounce == p->bounces || largest(p->throughput) <= 0)
        return false;

    bool is_watched = !place_is_in_space(&p->from);
    p->from = hit_place(w, &p->next, &end.found, end.face);
    p->from.watcher = is_watched ? p->next.origin - p->from.position : (float3)(0);
    uint patch = p->reads_cache || patches_have_favourites(w) ? landing_patch(w, &end) : NO_PATCH;
    if (patch != NO_PATCH && patches_have_favourites(w))
        place_take_favourite(w, &p->from, patch);
    bool ends = path_may_end(w, p, patch, &end);
    if (p->missed)
        return false;
    float3 irradiance = sources_sample(w, &p->from, numbers, ends ? AIMING_ALONE : 1);
    if (ends)
        irradiance += w->cache[patch].xyz;
    else if (p->bounce + 1 < p->bounces)
        irradiance += splashes_sample(w, &p->from, numbers);
    p->radiance += p->throughput * irradiance * (1 / PI);
    if (ends)
        return false;

    float2 random = sampler_next(numbers);
    float survival = lesser(largest(p->throughput) / ROULETTE_THROUGHPUT, 1.0F);
    if (random.x >= survival)
        return false;
    p->throughput /= survival;
    p->next = ray_make(p->from.position, place_scatter(&p->from, (float2)(random.x / survival, random.y)),
                       FAR_AWAY, p->from.viewer);
    p->bounce++, p->emitter_ratio = 1;
    return true;
}
