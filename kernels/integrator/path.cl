/* The path tracer. It follows light backwards from a point, with next-event estimation at every vertex, until
 * Russian roulette ends the path or the irradiance cache can supply the remaining bounces. */

/* A path whose throughput is below this plays Russian roulette, and is raised to it if it survives. */
#define ROULETTE_THROUGHPUT 0.4F
/* The probability with which a vertex samples virtual point lights. They carry little light there, so only a
 * texel itself always samples them. */
#define VPL_PROBABILITY 0.25F
/* In patch sizes: a shorter segment cannot end in the irradiance cache, since the patches would show. */
#define SHORTEST_CACHED_SEGMENT 1.5F
/* The cache holds the right number of bounces for a path's first hit. Later hits may use it where light dies
 * out before the limit anyway: with at least this many bounces, and an albedo below this. */
#define MANY_BOUNCES 64
#define FADING_ALBEDO 0.95F
/* The MIS ratio that gives next-event estimation all of an emitter's weight. It applies at a vertex that
 * reads the cache, and to the cache's own first rays. */
#define NEE_ONLY_RATIO 1e12F

/* The decisions that a vertex takes with sampler_extra(). The origin and the direction use two numbers
 * each. */
enum {
    DECIDE_PASS_THROUGH = 0,
    DECIDE_VPL = 1,
    DECIDE_VPL_ORIGIN = 2,
    DECIDE_VPL_DIRECTION = 4,
    DECIDE_VPL_PASS_THROUGH = 6,
    DECIDE_SIDE = 7,
};

/* Estimates the irradiance that a vertex gets straight from all sources, by next-event estimation. */
INLINE float3 vertex_next_event(kernel_globals *kg, const surface_point *at, const guide_list *guides,
                                sampler *rng, float emitter_ratio)
{
    float3 sum = lights_estimate(kg, at, rng);
    for (uint kind = 0; kind < EMISSION_KINDS; kind++) {
        if (emission_is_sampled(kg, kind)) {
            light_sample sample = guided_emission_sample(kg, kind, at, guides, sampler_next(rng),
                                                         kind == EMISSION_EMITTERS ? emitter_ratio : 1);
            light_sample_trace_shadow(kg, &sample, at);
            sum += light_sample_irradiance(&sample, at);
        }
    }
    return sum;
}

/* Estimates the irradiance that a vertex gets from virtual point lights. */
INLINE float3 vertex_vpls(kernel_globals *kg, const surface_point *at, const sampler *rng)
{
    float3 sum = 0;
    for (uint kind = 0; kind < VPL_KINDS && sampler_extra(rng, DECIDE_VPL) < VPL_PROBABILITY; kind++) {
        if (!vpl_has_sources(kg, kind))
            continue;
        float2 origin =
            (float2)(sampler_extra(rng, DECIDE_VPL_ORIGIN), sampler_extra(rng, DECIDE_VPL_ORIGIN + 1));
        float2 direction =
            (float2)(sampler_extra(rng, DECIDE_VPL_DIRECTION), sampler_extra(rng, DECIDE_VPL_DIRECTION + 1));
        light_sample sample =
            vpl_sample(kg, at, kind, origin, direction, sampler_extra(rng, DECIDE_VPL_PASS_THROUGH));
        sum += light_sample_irradiance(&sample, at);
    }
    return sum / VPL_PROBABILITY;
}

/* Returns whether a path that has just hit a patch ends in that patch's irradiance cache. If the cache has
 * yet to be sampled there, this sets `missed_group`. */
INLINE bool path_ends_in_cache(const kernel_globals *kg, path *p, uint patch, const path_hit *end)
{
    __global const instance_record *instance = kg->instances + end->found.instance;
    bool bounces_fit =
        p->now.bounce == 0 || (p->bounces >= MANY_BOUNCES && largest(end->albedo) < FADING_ALBEDO);
    if (!p->reads_cache || patch == NO_PATCH || !bounces_fit ||
        end->found.distance < SHORTEST_CACHED_SEGMENT * instance->patch_size ||
        !patch_is_within(kg->patches + patch, &p->now.from, kg->patches[patch].validity_radius,
                         instance->epsilon))
        return false;
    p->missed_group = kg->cached_groups[patch / LANES] ? 0 : patch / LANES;
    return p->missed_group || kg->cache[patch].x >= 0;
}

INLINE void path_add(path *p, float3 radiance)
{
    p->radiance += p->now.throughput * radiance * p->branch_weight;
}

/* Plays Russian roulette at a vertex, and returns whether the path goes on from there. */
INLINE bool path_scatter(const kernel_globals *kg, path *p, const guide_list *guides, sampler *rng)
{
    path_segment *now = &p->now;
    float2 random = sampler_next(rng);
    float survival = lesser(largest(now->throughput) / ROULETTE_THROUGHPUT, 1.0F);
    if (random.x >= survival)
        return false;
    now->throughput /= survival;
    now->next = ray_make(now->from.position, (float3)(0), FAR_AWAY, now->from.lod);
    now->bounce++, now->emitter_ratio = 1;
    path_leave(kg, p, bsdf_direction(&now->from, (float2)(random.x / survival, random.y)), guides, rng);
    return true;
}

/* Traces the next ray and shades its hit. Returns whether the path, or its branch, goes on from there. */
INLINE bool segment_trace(kernel_globals *kg, path *p, sampler *rng)
{
    path_segment *now = &p->now;
    path_hit end = trace_path_hit(kg, &now->next, &now->from, now->emitter_ratio,
                                  sampler_extra(rng, DECIDE_PASS_THROUGH));
    path_add(p, end.emitted);
    now->throughput *= end.tint;
    if (end.found.instance == NONE) {
        path_add(p, environment_evaluate(kg, &now->from, now->next.direction, now->environment_ratio));
        return false;
    }
    if (now->bounce == 0 && !p->is_in_branch)
        p->first_distance = end.found.distance, p->first_is_back = end.is_back;
    if (now->bounce == p->bounces || largest(now->throughput * (end.albedo + end.translucency)) <= 0)
        return false;

    bool previous_has_vpls = !point_is_in_space(&now->from);
    now->from = path_hit_scatter(kg, &now->next, &end, sampler_extra(rng, DECIDE_SIDE));
    now->throughput *= end.albedo;
    now->from.to_previous = previous_has_vpls ? now->next.origin - now->from.position : (float3)(0);
    uint patch =
        p->reads_cache || patches_guide_lamps(kg) || scene_has_guides(kg) ? hit_patch(kg, &end) : NO_PATCH;
    if (patch != NO_PATCH && patches_guide_lamps(kg))
        point_take_guided_lamp(kg, &now->from, patch);
    bool is_cached = path_ends_in_cache(kg, p, patch, &end);
    if (p->missed_group)
        return false;
    /* The cache was sampled with its patch's guides, so next-event estimation must be weighed against them
     * there. */
    guide_list guides = patch_guides(kg, is_cached || !p->is_in_branch ? patch : NO_PATCH);
    float3 irradiance = vertex_next_event(kg, &now->from, &guides, rng, is_cached ? NEE_ONLY_RATIO : 1);
    if (is_cached)
        irradiance += kg->cache[patch].xyz;
    else if (now->bounce + 1 < p->bounces)
        irradiance += vertex_vpls(kg, &now->from, rng);
    path_add(p, irradiance * (1 / PI));
    now->throughput *= p->branch_weight, p->branch_weight = 1;
    return !is_cached && path_scatter(kg, p, &guides, rng);
}

/* Advances the path by one ray, and returns whether it goes on. */
INLINE bool path_step(kernel_globals *kg, path *p, sampler *rng)
{
    return segment_trace(kg, p, rng) || (!p->missed_group && path_end_branch(p, rng));
}

/* Adds a path's irradiance to a mean. The samples go to the two halves of the noise estimate in alternating
 * runs of `run_length`, a power of two. */
INLINE float4 path_mean_add(const kernel_globals *kg, float4 mean, float3 irradiance, uint sample,
                            uint run_length)
{
    float sign = sample & run_length ? -1.0F : 1.0F;
    return mean_add(kg, mean, (float4)(irradiance, sign * luminance(irradiance)), sample);
}
