/* The path tracer. It follows light backwards from a point, with next-event estimation at every vertex, until
 * Russian roulette ends the path or the irradiance cache can supply the remaining bounces. */

/* A path whose throughput is below this plays Russian roulette, and is raised to it if it survives. */
#define ROULETTE_THROUGHPUT 0.4F
/* White surfaces never lower the throughput, so a path in a closed white cupboard would run on to the limit
 * of bounces. It therefore also plays after the first of these bounces where the preview has under that
 * fraction of the noise floor, and after crossing a cranny the last number of times in a row. It gets n times
 * as far with a probability of 1 / n, so its weight grows only in proportion to its length. */
#define SURE_DARK_BOUNCES 6U
#define DARK_FRACTION 0.01F
#define SURE_CRANNY_CROSSINGS 16
/* A path is trapped once it has crossed a cranny this many times in a row, and the preview there has under
 * that fraction of the noise floor. It then survives each bounce with the last probability. Its weight grows
 * exponentially, so this is only for where there is no light to find. */
#define TRAPPED_CROSSINGS 3
#define BLACK_FRACTION 1e-4F
#define TRAPPED_SURVIVAL 0.7F
/* In metres, and in patch sizes: a space that is no wider than both is a cranny. */
#define CRANNY_METRES 0.5F
#define CRANNY_PATCHES 1.5F
/* A path sends no more branches once it has this many bounces, which bounds its length. */
#define GUIDED_BOUNCES 12
/* The probability with which a vertex samples virtual point lights. They carry little light there, so only a
 * texel itself always samples them. */
#define VPL_PROBABILITY 0.25F
/* In patch sizes: a path's first segment cannot end in the irradiance cache if it is shorter, since the
 * patches would show. */
#define SHORTEST_CACHED_SEGMENT 1.5F
/* A later hit must face as its patch does, to within this cosine; and where there are emitters, they and the
 * environment must give the patch at most this share of its light. */
#define LEAST_CACHED_FACING 0.8F
#define MOST_EMITTED_SHARE 0.1F
/* The cache holds the right number of bounces for a path's first hit. Later hits may use it where light dies
 * out before the limit anyway: with a limit of at least this many bounces, and a cache that fades. */
#define MANY_BOUNCES 64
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

INLINE float patch_luminance(__global const patch_light *light)
{
    return luminance(patch_indirect_light(light) + load3(light->lamp_light));
}

/* A vertex that reads the cache leaves the emitters to next-event estimation, whose variance has no bound
 * right beside one. */
INLINE bool patch_is_clear_of_emitters(const kernel_globals *kg, uint patch)
{
    __global const patch_light *light = kg->patch_lights + patch;
    return !kg->sources->has_emitters ||
           luminance(load3(light->emitted_light)) <= MOST_EMITTED_SHARE * patch_luminance(light);
}

/* Returns whether a patch's cache can stand for a hit. A path's first hit must have much the same light as
 * the patch's centre. The error of a later one is blurred by another bounce, so it need only be connected. */
INLINE bool cache_serves(kernel_globals *kg, const path_segment *now, uint patch, const path_hit *end)
{
    __global const instance_record *instance = kg->instances + end->found.instance;
    __global const patch_record *record = kg->patches + patch;
    bool is_alike = patch_is_within(record, &now->from, record->validity_radius, instance->epsilon);
    if (now->bounce == 0)
        return is_alike && end->found.distance >= SHORTEST_CACHED_SEGMENT * instance->patch_size;
    if (is_alike)
        return true;
    return record->validity_radius > 0 && patch_is_clear_of_emitters(kg, patch) &&
           dot3(load3(record->normal), now->from.normal) >= LEAST_CACHED_FACING &&
           length3(load3(record->position) - now->from.position) <= instance->patch_size &&
           patch_is_connected(kg, patch, &now->from, hit_eye(kg, &now->next, end, &now->from),
                              instance->epsilon);
}

/* Returns whether a path that has just hit a patch ends in that patch's irradiance cache. If the cache has
 * yet to be sampled there, this sets `missed_group`. */
INLINE bool path_ends_in_cache(kernel_globals *kg, path *p, uint patch, const path_hit *end)
{
    bool is_first_hit = p->now.bounce == 0;
    if (!p->reads_cache || patch == NO_PATCH || (!is_first_hit && p->bounces < MANY_BOUNCES) ||
        !cache_serves(kg, &p->now, patch, end))
        return false;
    uint state = kg->cached_groups[patch / LANES];
    p->missed_group = state == CACHE_MISSING ? patch / LANES : 0;
    return p->missed_group || ((is_first_hit || state == CACHE_FADES) && kg->cache[patch].x >= 0);
}

INLINE void path_add(path *p, float3 radiance)
{
    p->radiance += p->now.throughput * radiance * p->branch_weight;
}

INLINE float cranny_width(__global const instance_record *instance)
{
    return lesser(CRANNY_METRES, CRANNY_PATCHES * instance->patch_size);
}

/* Returns the preview's light at a hit, or infinity if it has none. A running average has no patches. */
INLINE float hit_preview(const kernel_globals *kg, const path_hit *end)
{
    uint patch = kg->scene->average_weight > 0 ? NO_PATCH : hit_patch(kg, end);
    return patch == NO_PATCH ? INFINITY : patch_luminance(kg->patch_lights + patch);
}

/* Counts the segment if it crosses a cranny, and returns the probability with which the path goes on. */
INLINE float segment_survival(const kernel_globals *kg, path_segment *now, const path_hit *end)
{
    bool crosses = end->found.distance < cranny_width(kg->instances + end->found.instance);
    now->cranny_crossings = crosses ? now->cranny_crossings + 1 : 0;
    bool is_long = now->bounce >= SURE_DARK_BOUNCES, is_confined = now->cranny_crossings >= TRAPPED_CROSSINGS;
    float light = is_long || is_confined ? hit_preview(kg, end) : INFINITY, most = 1;
    if (is_confined && light <= BLACK_FRACTION * kg->film->noise_floor)
        most = TRAPPED_SURVIVAL;
    else if ((is_long && light <= DARK_FRACTION * kg->film->noise_floor) ||
             now->cranny_crossings >= SURE_CRANNY_CROSSINGS)
        most = (float)now->bounce / (float)(now->bounce + 1);
    return lesser(largest(now->throughput) / ROULETTE_THROUGHPUT, most);
}

/* Plays Russian roulette at a vertex, and returns whether the path goes on from there. */
INLINE bool path_scatter(const kernel_globals *kg, path *p, const guide_list *guides, float survival,
                         sampler *rng)
{
    path_segment *now = &p->now;
    float2 random = sampler_next(rng);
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
    if (now->bounce == p->bounces)
        p->unfaded += largest(now->throughput * end.albedo) * p->branch_weight;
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
    guide_list guides =
        patch_guides(kg, is_cached || (!p->is_in_branch && now->bounce < GUIDED_BOUNCES) ? patch : NO_PATCH,
                     p->takes_any_guide && !is_cached);
    float3 irradiance = vertex_next_event(kg, &now->from, &guides, rng, is_cached ? NEE_ONLY_RATIO : 1);
    if (is_cached)
        irradiance += kg->cache[patch].xyz;
    else if (now->bounce + 1 < p->bounces)
        irradiance += vertex_vpls(kg, &now->from, rng);
    path_add(p, irradiance * (1 / PI));
    now->throughput *= p->branch_weight, p->branch_weight = 1;
    return !is_cached && path_scatter(kg, p, &guides, segment_survival(kg, now, &end), rng);
}

/* Advances the path by one ray, and returns whether it goes on. */
INLINE bool path_step(kernel_globals *kg, path *p, sampler *rng)
{
    return segment_trace(kg, p, rng) || (!p->missed_group && path_end_branch(p, rng));
}

/* Returns the mean of a run of `paths`, in the four channels of the film, and counts their rays. */
INLINE float4 paths_mean(kernel_globals *kg, uint first_path, uint count, uint first_sample, uint run_length)
{
    float4 sum = 0;
    for (uint i = 0; i < count; i++) {
        float3 irradiance = load3(kg->paths[first_path + i].irradiance);
        sum += (float4)(irradiance, sample_sign(first_sample + i, run_length) * luminance(irradiance));
        kg->ray_count += kg->paths[first_path + i].rays;
    }
    return sum / (float)count;
}
