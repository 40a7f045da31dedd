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
    float openness;
} estimate;

INLINE void estimate_add(estimate *sum, float3 direction, float3 irradiance)
{
    sum->irradiance += irradiance;
    sum->flow += direction * luminance(irradiance);
}

INLINE estimate texel_estimate(world *w, const place *at, sampler *numbers)
{
    estimate sum = {(float3)(0), (float3)(0), 0};
    ray first = ray_make(at->position, place_scatter(at, sampler_next(numbers)), FAR_AWAY, at->viewer);
    if (w->frame->has_far_lamps) {
        arrival sample = far_lamps_sample(w, at, sampler_next(numbers));
        estimate_add(&sum, sample.direction, arrival_irradiance(&sample, at));
    }
    for (uint kind = 0; kind < GLOW_KINDS; kind++) {
        if (glow_is_aimed_at(w, kind)) {
            arrival sample = glow_sample(w, kind, at, sampler_next(numbers));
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
    path followed = path_follow(w, *at, first, w->frame->bounces, numbers);
    estimate_add(&sum, first.direction, followed.radiance * PI);
    sum.openness = followed.first_distance > w->frame->ao_distance;
    return sum;
}

/* A block's texels share one sequence each round, so that the errors of neighbours cancel in the filter.
 * Samples enter the mean one by one, so that it cannot matter how a round is cut into jobs. */
KERNEL(sample_bounce, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_sampled(w, texel))
        return;
    place at = texel_place(w, texel);
    if (patches_have_favourites(w) && w->bindings[texel].patches[0] != NO_PATCH)
        place_take_favourite(w, &at, w->bindings[texel].patches[0]);
    uint start = round_start(job->first), seed = hash_pair(block_seed(w, job->id), ~start);
    uint first_index = lane_morton(lane) * round_size(start) - start;

    bool is_new = mean_is_new(w, job);
    float4 mean = is_new ? (float4)(0) : w->bounce[texel_cell(w, texel)], extra = 0;
    if (w->frame->has_extras && !is_new)
        extra = (float4)(load3(w->extras[texel].bounce_flow), w->extras[texel].openness);
    for (uint sample = job->first; sample < job->first + job->count; sample++) {
        sampler numbers = sampler_make(seed, first_index + sample);
        estimate found = texel_estimate(w, &at, &numbers);
        if (!(sum3(found.irradiance) < LARGEST_SAMPLE))
            found.irradiance = found.flow = 0;
        float weight = batch_weight(w, sample, 1), side = sample & FIRST_ROUND / 2 ? -1.0F : 1.0F;
        mean += ((float4)(found.irradiance, side * luminance(found.irradiance)) - mean) * weight;
        extra += ((float4)(found.flow, found.openness) - extra) * weight;
    }
    w->bounce[texel_cell(w, texel)] = mean;
    if (w->frame->has_extras)
        w->extras[texel].bounce_flow = store3(extra.xyz), w->extras[texel].openness = extra.w;
}

/* The filter divides the noise by up to the first of these, and is counted on for the second however few
 * texels it finds. */
#define MOST_FILTER_GAIN 12.0F
#define LEAST_FILTER_GAIN 2.0F

/* The job's value becomes the root mean square of the noise that one term will show, relative to all the
 * light of each texel. */
KERNEL(measure_noise, GROUP_SIZE)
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
