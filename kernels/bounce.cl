/* All of a texel's light but the direct term, by path tracing, and the measure of both terms' noise. The
 * fourth channel is as in the direct term. */

/* The texels of a block, numbered so that every aligned run of them is a compact rectangle. */
INLINE uint lane_morton(uint lane)
{
    uint x = lane % BLOCK_SIDE, y = lane / BLOCK_SIDE;
    return (x & 1) | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2 | (x & 4) << 2 | (y & 4) << 3;
}

typedef struct estimate {
    float3 irradiance;
    float3 flow; /* direction times luminance */
} estimate;

INLINE void estimate_add(estimate *sum, float3 direction, float3 irradiance)
{
    sum->irradiance += irradiance;
    sum->flow += direction * luminance(irradiance);
}

/* The light that a texel aims at. */
INLINE estimate texel_aim(world *w, const place *at, sampler *numbers)
{
    estimate sum = {(float3)(0), (float3)(0)};
    if (w->frame->has_far_lamps) {
        arrival sample = far_lamps_sample(w, at, sampler_next(numbers));
        estimate_add(&sum, sample.direction, arrival_irradiance(&sample, at));
    }
    for (uint kind = 0; kind < GLOW_KINDS; kind++) {
        if (glow_is_aimed_at(w, kind)) {
            arrival sample = glow_sample(w, kind, at, sampler_next(numbers), 1);
            estimate_add(&sum, sample.direction, arrival_irradiance(&sample, at));
        }
    }
    for (uint kind = 0; kind < 2 && w->frame->bounces > 0; kind++) {
        if (splash_has_sources(w, kind)) {
            float2 where = sampler_next(numbers), whither = sampler_next(numbers);
            arrival sample = splash_sample(w, at, kind, where, whither, sampler_aside(numbers, 0));
            estimate_add(&sum, sample.direction, arrival_irradiance(&sample, at));
        }
    }
    return sum;
}

typedef struct bounce_means {
    float4 light;
    float4 extra; /* the flow, and the openness */
} bounce_means;

INLINE bounce_means means_read(const world *w, __global const job_record *job, uint texel)
{
    bounce_means means = {(float4)(0), (float4)(0)};
    if (mean_is_new(w, job))
        return means;
    means.light = w->bounce[texel_cell(w, texel)];
    if (w->frame->has_extras)
        means.extra = (float4)(load3(w->extras[texel].bounce_flow), w->extras[texel].openness);
    return means;
}

INLINE void means_write(const world *w, uint texel, bounce_means means)
{
    w->bounce[texel_cell(w, texel)] = means.light;
    if (w->frame->has_extras)
        w->extras[texel].bounce_flow = store3(means.extra.xyz), w->extras[texel].openness = means.extra.w;
}

/* A block's texels share one sequence each round, so that the errors of neighbours cancel in the filter. A
 * lane begins its next path as soon as one ends, without waiting for the others. Yields the group whose cache
 * a path has missed, or 0. */
INLINE uint texel_sample(world *w, __global const job_record *job, uint texel, bounce_means *means)
{
    place at = texel_place(w, texel);
    if (patches_have_favourites(w) && w->bindings[texel].patches[0] != NO_PATCH)
        place_take_favourite(w, &at, w->bindings[texel].patches[0]);
    uint start = round_start(job->first), seed = hash_pair(block_seed(w, job->id), ~start);
    uint first_index = lane_morton(texel % LANES) * round_size(start) - start;

    path p;
    sampler numbers;
    estimate found;
    float3 way;
    bool goes_on = false;
    for (uint sample = job->first; sample < job->first + job->count; sample += !goes_on) {
        if (!goes_on) {
            numbers = sampler_make(seed, first_index + sample);
            way = place_scatter(&at, sampler_next(&numbers));
            found = texel_aim(w, &at, &numbers);
            p = path_begin(at, ray_make(at.position, way, FAR_AWAY, at.viewer), w->frame->bounces);
            p.reads_cache = w->frame->has_cache;
        }
        goes_on = path_step(w, &p, &numbers);
        if (p.missed)
            return p.missed;
        if (goes_on)
            continue;
        estimate_add(&found, way, p.radiance * PI);
        if (!(sum3(found.irradiance) < LARGEST_SAMPLE))
            found.irradiance = found.flow = 0;
        means->light = mean_add(w, means->light, found.irradiance, sample);
        float4 extra = (float4)(found.flow, p.first_distance > w->frame->ao_distance);
        means->extra += (extra - means->extra) * batch_weight(w, sample, 1);
    }
    return 0;
}

/* If any path misses the cache, the job changes nothing, counts no rays, and reports such a group. */
KERNEL(sample_bounce, GROUP_SIZE)
{
    bounce_means means[TEXELS_AN_ITEM];
    uint first = job->id * LANES + lane, missed = 0;
    for (uint i = 0; i < TEXELS_AN_ITEM && !missed; i++) {
        if (texel_is_sampled(w, first + i)) {
            bounce_means own = means_read(w, job, first + i);
            missed = texel_sample(w, job, first + i, &own);
            means[i] = own;
        }
    }
    if (missed)
        JOB_MAX(&job->found, missed);
    if (lanes_sum(w, lane, (float4)(missed != 0)).x > 0) {
        w->ray_count = 0;
        return;
    }
    for (uint i = 0; i < TEXELS_AN_ITEM; i++)
        if (texel_is_sampled(w, first + i))
            means_write(w, first + i, means[i]);
}

/* The filter divides the noise by up to the first of these, and is counted on for the second however few
 * texels it finds. */
#define MOST_FILTER_GAIN 12.0F
#define LEAST_FILTER_GAIN 2.0F

/* The job's value becomes the root mean square of the noise that one term will show, relative to all the
 * light of each texel. */
KERNEL_WHERE(measure_noise, GROUP_SIZE, !job->found)
{
    bool is_direct = job->flags & JOB_DIRECT;
    uint first = job->id * LANES + lane, cells = texel_cell(w, first);
    float4 sums = 0; /* the light that is not direct, and the texels */
    for (uint i = 0; i < TEXELS_AN_ITEM; i++)
        if (texel_is_sampled(w, first + i))
            sums += (float4)(is_direct ? load3(w->coarse[cells + i]) : w->bounce[cells + i].xyz, 1);
    sums = lanes_sum(w, lane, sums);
    float ambient = luminance(sums.xyz) / sums.w + w->frame->darkness + 1e-30F, total = 0;

    for (uint i = 0; i < TEXELS_AN_ITEM; i++) {
        if (!texel_is_sampled(w, first + i))
            continue;
        float4 direct = w->direct[cells + i];
        float variance =
            square((is_direct ? direct.w : w->bounce[cells + i].w) / (luminance(direct.xyz) + ambient));
        if (!is_direct && w->frame->denoise && variance > 0)
            variance /=
                greater(square(MOST_FILTER_GAIN) * walk_share(w, first + i), square(LEAST_FILTER_GAIN));
        total += variance;
    }
    total = lanes_sum(w, lane, total).x;
    if (lane == 0)
        job->value = sqrt(total / sums.w);
}
