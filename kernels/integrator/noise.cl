/* Measures the noise of a block's two terms and of a group's irradiance cache, from the difference between
 * two halves of their samples. The host's stopping rule compares these figures with the target. */

/* The denoiser divides the noise by the first of these where its window is whole. It is counted on for the
 * second, however few texels the window holds. */
#define MOST_DENOISER_GAIN 12.0F
#define LEAST_DENOISER_GAIN 2.0F
/* Stratification does not make the errors of rare light cancel between neighbours, so the denoiser gains
 * less. */
#define RARE_LIGHT_GAIN 9.0F
/* Light is close to a plane for this many metres, or for this fraction of a place's view distance. Where the
 * wide window spans more, the denoiser must choose between flattening the light and a narrower fit that gains
 * less. That counts as a relative noise of FLATTENING in one path if the window has twice the planar area.
 * The excess area counts up to the last fraction. */
#define PLANAR_METRES 1.05F
#define PLANAR_VIEW_FRACTION 0.4F
#define FLATTENING 0.23F
#define MOST_EXCESS_AREA 0.45F
/* The noise of a few texels, such as those on the edge of a shadow, may be about this many times the target,
 * however quiet the rest of their block is. Rare light has longer tails, so it is allowed less. */
#define WORST_TEXEL_FACTOR 4.0F
#define RARE_WORST_TEXEL_FACTOR 3.0F
/* A texel's preview stands for its light as long as it is within this factor of its samples. */
#define PREVIEW_TRUST 2.5F
/* In patch sizes: a longer link adds no more to a patch's effective sample count, so that a few links into
 * the open cannot dominate it. */
#define LONGEST_COUNTED_LINK 12.0F

/* In a room, the noise floor is this fraction of the room's own indirect light, so that the darkness under a
 * crate costs little. */
#define ROOM_FLOOR_FRACTION 0.05F
/* Paths that have found under this fraction of the preview's light may all have missed a source. The block
 * then goes on until it has MISSED_SOURCE_SAMPLES, whatever its noise seems to be. */
#define MISSED_SOURCE_FRACTION 0.125F
#define MISSED_SOURCE_SAMPLES 128

/* In a block of rare light, a texel rests if it has under this fraction of the target noise. */
#define RESTING_NOISE 0.8F
/* In texels: the variance of a texel's paths is pooled with its neighbours' up to this far along each axis.
 */
#define POOLING_RADIUS 3
/* The difference between the halves of a texel's own paths counts once it is over this many times what the
 * pooled variance leads one to expect. */
#define SURPRISING_DIFFERENCE 2.0F
/* What stratification leaves of the variance is measured over a block's texels, with a relative error of
 * about this over the root of their number. */
#define SHARE_DEVIATIONS 1.5F

/* Returns the irradiance that is added to a place's light before its noise is measured against that. No eye
 * can adapt to the dark in a cranny, or backstage. */
INLINE float patch_noise_floor(const kernel_globals *kg, uint patch)
{
    if (patch == NO_PATCH || (kg->link_summaries[patch].flags & PATCH_BACKSTAGE) ||
        kg->patches[patch].view_distance < cranny_width(patch_instance(kg, patch)))
        return kg->film->noise_floor;
    float own = ROOM_FLOOR_FRACTION * luminance(patch_indirect_light(kg->patch_lights + patch));
    return lesser(greater(own, kg->film->least_noise_floor), kg->film->noise_floor);
}

INLINE float texel_noise_floor(const kernel_globals *kg, uint texel)
{
    bool is_open = kg->statuses[texel].state > STATE_BURIED && kg->bindings[texel].weights;
    return patch_noise_floor(kg, is_open ? kg->bindings[texel].patches[0] : NO_PATCH);
}

/* The means over a block's texels, in lux. */
typedef struct block_means {
    float bounce, preview, noise_floor;
    float dispersion; /* the variance of the bounce term, over its mean */
    float count;
} block_means;

/* Every lane must call these two. */
INLINE block_means block_average(const kernel_globals *kg, uint block, uint lane)
{
    uint first = block * LANES + lane, cells = texel_cell(kg, first);
    float4 sums = 0;
    float variance = 0;
    for (uint i = 0; i < MEMBERS_PER_LANE; i++) {
        if (!texel_is_sampled(kg, first + i))
            continue;
        variance += square(kg->bounce[cells + i].w);
        sums +=
            (float4)(luminance(kg->bounce[cells + i].xyz), luminance(load3(kg->first_previews[cells + i])),
                     texel_noise_floor(kg, first + i), 1);
    }
    sums = lanes_sum(kg, lane, sums), variance = lanes_sum(kg, lane, variance).x;
    block_means means = {sums.x / sums.w, sums.y / sums.w, sums.z / sums.w, variance / (sums.x + TINY),
                         sums.w};
    return means;
}

/* Returns the bounce that a texel's noise is measured against. A block can hold many small charts, so a dim
 * one must not be judged by the bright ones. It is the texel's preview, as far as its samples bear that out;
 * by its samples alone, a firefly would excuse itself. */
INLINE float texel_ambient(const kernel_globals *kg, uint cell, const block_means *means)
{
    float sampled = luminance(kg->bounce[cell].xyz), preview = luminance(load3(kg->first_previews[cell]));
    return lesser(lesser(greater(preview, sampled / PREVIEW_TRUST), sampled * PREVIEW_TRUST), means->bounce);
}

INLINE float4 variance_sums(float variance)
{
    return (float4)(variance, square(variance), 1, 0);
}

/* Returns a block's noise from the sums of its texels' relative variances, of their squares, and of their
 * number. That is the root mean square, unless a few texels are over `worst_factor` times as noisy. */
INLINE float block_noise(float4 sums, float worst_factor)
{
    return sqrt(greater(sums.x / greater(sums.z, 1.0F), sqrt(sums.y) / square(worst_factor)));
}

/* Measures the noise of a block's direct term, relative to all the light of each texel.
 *
 * Reads: statuses, patches, link_summaries, bindings, film, film_slots, direct, bounce, first_previews,
 * patch_lights.
 * Writes: nothing. */
KERNEL(measure_direct, direct_job, GROUP_SIZE)
{
    block_means means = block_average(kg, job->block, lane);
    float4 sums = 0;
    for (uint texel = job->block * LANES + lane, i = 0; i < MEMBERS_PER_LANE; i++, texel++) {
        if (!texel_is_sampled(kg, texel))
            continue;
        float4 direct = kg->direct[texel_cell(kg, texel)];
        float variance =
            square(direct.w / (luminance(direct.xyz) + means.preview + means.noise_floor + TINY));
        sums += variance_sums(variance);
    }
    sums = lanes_sum(kg, lane, sums);
    if (lane == 0)
        job->result.noise = block_noise(sums, WORST_TEXEL_FACTOR);
}

/* What a texel's window holds, going by the row and the column through it. */
typedef struct texel_window {
    float coverage;        /* the fraction of the full window that the denoiser can reach */
    float light, variance; /* of one path, pooled over the nearest texels */
} texel_window;

/* Returns the luminance of a texel's bounce term, and the variance of one of its paths. */
INLINE float2 texel_moments(const kernel_globals *kg, uint texel)
{
    uint cell = texel_cell(kg, texel);
    float light = luminance(kg->bounce[cell].xyz);
    return (float2)(light, greater(kg->histories[cell / LANES].squares[texel % LANES] - square(light), 0.0F));
}

/* The walk stops at an edge of the light. A direction that leaves the block is assumed to continue to the
 * end, so that a shard needs the graph of its own blocks only. */
INLINE texel_window texel_window_of(const kernel_globals *kg, uint centre, float dispersion)
{
    float3 sums = (float3)(texel_moments(kg, centre), 1);
    float own = sums.x;
    uint lengths[2] = {1, 1};
    for (uint way = 0; way < 4; way++) {
        uint texel = centre, direction = way, steps = 0;
        while (steps < WALK_RADIUS && walk_advance(kg, &texel, &direction)) {
            if (texel / LANES != centre / LANES) {
                steps = WALK_RADIUS;
                break;
            }
            float2 moments = texel_moments(kg, texel);
            if (is_light_edge(own, moments.x, dispersion))
                break;
            if (steps++ < POOLING_RADIUS)
                sums += (float3)(moments, 1);
        }
        lengths[way & 1] += steps;
    }
    texel_window window = {(float)(lengths[0] * lengths[1]) / square(2 * WALK_RADIUS + 1), sums.x / sums.z,
                           sums.y / sums.z};
    return window;
}

/* Returns the relative variance of one path that stands for what the denoiser flattens. Only coarse texels in
 * small rooms have any. */
INLINE float texel_flattening(const kernel_globals *kg, uint texel)
{
    uint patch = kg->bindings[texel].weights ? kg->bindings[texel].patches[0] : NO_PATCH;
    if (patch == NO_PATCH || !kg->scene->denoises)
        return 0;
    float metres = greater(PLANAR_METRES, PLANAR_VIEW_FRACTION * kg->patches[patch].view_distance);
    float radius = metres / patch_instance(kg, patch)->texel_size;
    float excess = square((2 * WALK_RADIUS + 1) / (2 * radius + 1)) - 1;
    return square(FLATTENING) * lesser(greater(excess, 0.0F), MOST_EXCESS_AREA);
}

/* Returns the fraction of the variance of independent paths that a block's stratified ones have, erring on
 * the high side. Every lane must call this. */
INLINE float block_stratified_share(const kernel_globals *kg, uint block, uint lane)
{
    __global const word *counts = kg->histories[kg->film_slots[block]].path_counts;
    float4 sums = 0;
    for (uint texel = block * LANES + lane, i = 0; i < MEMBERS_PER_LANE; i++, texel++) {
        float variance = texel_is_sampled(kg, texel) ? texel_moments(kg, texel).y : 0.0F;
        if (variance > 0)
            sums += (float4)(square(kg->bounce[texel_cell(kg, texel)].w) * (float)counts[texel % LANES] /
                                 variance,
                             1, 0, 0);
    }
    sums = lanes_sum(kg, lane, sums);
    return sums.y > 0 ? lesser(sums.x / sums.y * (1 + SHARE_DEVIATIONS / sqrt(sums.y)), 1.0F) : 1.0F;
}

/* Returns two estimates of the variance that a texel's bounce term will show, relative to all its light. The
 * first is from the halves of its samples, and is very uncertain for one texel. The second is from the spread
 * of the paths, which is well known where light is rare. */
INLINE float2 texel_variances(const kernel_globals *kg, uint texel, const block_means *means, bool is_rare,
                              float stratified_share)
{
    uint cell = texel_cell(kg, texel), count = kg->histories[cell / LANES].path_counts[texel % LANES];
    texel_window window = texel_window_of(kg, texel, means->dispersion);
    float ambient = is_rare ? window.light : texel_ambient(kg, cell, means);
    float level = luminance(kg->direct[cell].xyz) + texel_noise_floor(kg, texel) + TINY + ambient;
    float of_halves = square(kg->bounce[cell].w / level);
    float of_paths = stratified_share * window.variance / level / level / (float)count;
    float whole_gain = is_rare ? RARE_LIGHT_GAIN : MOST_DENOISER_GAIN;
    float gain = kg->scene->denoises
                     ? greater(square(whole_gain) * window.coverage, square(LEAST_DENOISER_GAIN))
                     : 1.0F;
    return (float2)(of_halves, greater(of_paths, of_halves / square(SURPRISING_DIFFERENCE))) / gain +
           texel_flattening(kg, texel) * square(ambient / level) / (float)count;
}

/* Measures the noise that a block's bounce term will have after denoising, and finds the texels that may rest
 * in its next round. A buried texel that shows the light of another does not count, and always may.
 *
 * Reads: texel_graph, statuses, patches, link_summaries, bindings, film, film_slots, direct, bounce,
 * first_previews, patch_lights.
 * Writes: histories. */
KERNEL_WHERE(measure_bounce, bounce_job, GROUP_SIZE, !job->result.missed_group)
{
    block_means means = block_average(kg, job->block, lane);
    bool is_rare = job->total_samples >= RARE_LIGHT_SAMPLES;
    float stratified_share = is_rare ? block_stratified_share(kg, job->block, lane) : 1.0F;
    bool may_have_missed = means.bounce + means.noise_floor < MISSED_SOURCE_FRACTION * means.preview &&
                           job->total_samples < MISSED_SOURCE_SAMPLES;

    __global uchar *rests = kg->write.histories[kg->film_slots[job->block]].rests;
    float4 of_halves = 0, of_paths = 0; /* the last channel of the first counts the texels that may rest */
    for (uint texel = job->block * LANES + lane, i = 0; i < MEMBERS_PER_LANE; i++, texel++) {
        if (!texel_is_sampled(kg, texel))
            continue;
        float2 variances = 0;
        if (kg->statuses[texel].source == texel) {
            variances = texel_variances(kg, texel, &means, is_rare, stratified_share);
            of_halves += variance_sums(variances.x), of_paths += variance_sums(variances.y);
        }
        rests[texel % LANES] =
            is_rare && !may_have_missed && variances.y < square(RESTING_NOISE * job->target_noise);
        of_halves.w += rests[texel % LANES];
    }
    of_halves = lanes_sum(kg, lane, of_halves), of_paths = lanes_sum(kg, lane, of_paths);
    if (lane == 0) {
        job->result.half_noise = block_noise(of_halves, WORST_TEXEL_FACTOR);
        job->result.noise = may_have_missed ? INFINITY
                            : is_rare       ? block_noise(of_paths, RARE_WORST_TEXEL_FACTOR)
                                            : job->result.half_noise;
        job->result.resting_count = of_halves.w < means.count ? (uint)of_halves.w : 0;
        job->result.is_unexplained =
            means.bounce > UNEXPLAINED_FACTOR * means.preview + kg->film->negligible_light;
    }
}

/* Estimates over how many patches a texel that sees this one averages the cache's noise. Visibility is
 * mutual, so the mean length of the patch's own links tells how far away such texels are. */
INLINE float cache_effective_sample_count(const kernel_globals *kg, uint patch)
{
    float size = patch_instance(kg, patch)->patch_size;
    float8 sum = 0;
    for (ulong link = patch * (ulong)PATCH_LINKS; link < (patch + 1) * (ulong)PATCH_LINKS; link += 8)
        sum += LESSER(GREATER(ROW(kg->link_lengths + link), -ROW(kg->link_lengths + link)),
                      (float8)(LONGEST_COUNTED_LINK * size));
    return greater(PI * square(sum8(sum) / (PATCH_LINKS * size)), 1.0F);
}

/* Measures the noise that a group's irradiance cache passes on to a texel, relative to the group's mean
 * light.
 *
 * Reads: patches, link_summaries, link_lengths, film, patch_lights, cache.
 * Writes: nothing. */
KERNEL(measure_cache, cache_job, GROUP_SIZE)
{
    float4 sums =
        0; /* the luminance with its floor, the variance, the number of patches, and the unexplained light */
    for (uint i = 0, patch = job->group * LANES + lane; i < MEMBERS_PER_LANE; i++, patch++) {
        float4 mean = kg->cache[patch];
        if (mean.x < 0)
            continue;
        __global const patch_light *light = kg->patch_lights + patch;
        sums += (float4)(luminance(mean.xyz + load3(light->lamp_light)) + patch_noise_floor(kg, patch),
                         square(mean.w) / cache_effective_sample_count(kg, patch), 1,
                         luminance(mean.xyz - UNEXPLAINED_FACTOR * load3(light->cached_preview)) -
                             kg->film->negligible_light);
    }
    sums = lanes_sum(kg, lane, sums);
    if (lane == 0) {
        job->result.noise = sqrt(sums.y * sums.z) / (sums.x + TINY);
        job->result.is_unexplained = sums.w > 0;
    }
}
