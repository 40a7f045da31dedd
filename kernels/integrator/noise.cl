/* Measures the noise of a block's two terms and of a group's irradiance cache, from the difference between
 * two halves of their samples. The host's stopping rule compares these figures with the target. */

/* The denoiser divides the noise by the first of these where its window is whole. It is counted on for the
 * second, however few texels the window holds. */
#define MOST_DENOISER_GAIN 12.0F
#define LEAST_DENOISER_GAIN 2.0F
/* A block that needs this many paths a texel is lit by rare bright ones. Stratification does not make their
 * errors cancel between neighbours, so the denoiser gains less. */
#define RARE_LIGHT_SAMPLES 64
#define RARE_LIGHT_GAIN 9.0F
/* The noise of a few texels, such as those on the edge of a shadow, may be about this many times the target,
 * however quiet the rest of their block is. Rare light has longer tails, so it is allowed less. */
#define WORST_TEXEL_FACTOR 4.0F
#define RARE_WORST_TEXEL_FACTOR 3.0F
/* A texel's preview stands for its light as long as it is within this factor of its samples. */
#define PREVIEW_TRUST 2.5F
/* In patch sizes: a longer link adds no more to a patch's effective sample count, so that a few links into
 * the open cannot dominate it. */
#define LONGEST_COUNTED_LINK 12.0F

/* In metres, and in patch sizes: a patch that sees no further than both lies in a cranny, where no eye can
 * adapt to the dark. */
#define CRANNY_METRES 0.5F
#define CRANNY_PATCHES 1.5F
/* In a room, the noise floor is this fraction of the room's own indirect light, so that the darkness under a
 * crate costs little. */
#define ROOM_FLOOR_FRACTION 0.05F
/* Paths that have found under this fraction of the preview's light may all have missed a source. The block
 * then goes on until it has MISSED_SOURCE_SAMPLES, whatever its noise seems to be. */
#define MISSED_SOURCE_FRACTION 0.125F
#define MISSED_SOURCE_SAMPLES 128

/* Returns the irradiance that is added to a place's light before its noise is measured against that. */
INLINE float patch_noise_floor(const kernel_globals *kg, uint patch)
{
    if (patch == NO_PATCH || (kg->link_summaries[patch].flags & PATCH_BACKSTAGE) ||
        kg->patches[patch].view_distance <
            lesser(CRANNY_METRES, CRANNY_PATCHES * patch_instance(kg, patch)->patch_size))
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

/* Returns the root mean square of the noise that one term of a block will show, relative to all the light of
 * each texel. `whole_gain` is the denoiser's where its window is whole, or 1 without it. */
INLINE float block_noise(const kernel_globals *kg, uint block, uint lane, const block_means *means,
                         bool is_direct, float whole_gain, float worst_factor)
{
    uint first = block * LANES + lane, cells = texel_cell(kg, first);
    float4 sums = 0; /* the variances, and their squares */
    for (uint i = 0; i < MEMBERS_PER_LANE; i++) {
        if (!texel_is_sampled(kg, first + i))
            continue;
        float4 direct = kg->direct[cells + i];
        float ambient =
            TINY + (is_direct ? means->preview + means->noise_floor
                              : texel_ambient(kg, cells + i, means) + texel_noise_floor(kg, first + i));
        float variance =
            square((is_direct ? direct.w : kg->bounce[cells + i].w) / (luminance(direct.xyz) + ambient));
        if (whole_gain > 1 && variance > 0)
            variance /= greater(square(whole_gain) * walk_coverage(kg, first + i, means->dispersion),
                                square(LEAST_DENOISER_GAIN));
        sums += (float4)(variance, square(variance), 0, 0);
    }
    sums = lanes_sum(kg, lane, sums);
    return sqrt(greater(sums.x / means->count, sqrt(sums.y) / square(worst_factor)));
}

/* Measures the noise of a block's direct term.
 *
 * Reads: texel_graph, statuses, patches, link_summaries, bindings, film, film_slots, direct, bounce,
 * first_previews, patch_lights.
 * Writes: nothing. */
KERNEL(measure_direct, direct_job, GROUP_SIZE)
{
    block_means means = block_average(kg, job->block, lane);
    float noise = block_noise(kg, job->block, lane, &means, true, 1, WORST_TEXEL_FACTOR);
    if (lane == 0)
        job->result.noise = noise;
}

/* Measures the noise that a block's bounce term will have after denoising. It skips a job that took no
 * samples for lack of an irradiance cache.
 *
 * Reads: texel_graph, statuses, patches, link_summaries, bindings, film, film_slots, direct, bounce,
 * first_previews, patch_lights.
 * Writes: nothing. */
KERNEL_WHERE(measure_bounce, bounce_job, GROUP_SIZE, !job->result.missed_group)
{
    block_means means = block_average(kg, job->block, lane);
    uint samples = job->first_sample + job->sample_count;
    bool is_rare = samples >= RARE_LIGHT_SAMPLES;
    float gain = is_rare ? RARE_LIGHT_GAIN : MOST_DENOISER_GAIN;
    float noise = block_noise(kg, job->block, lane, &means, false, kg->scene->denoises ? gain : 1,
                              is_rare ? RARE_WORST_TEXEL_FACTOR : WORST_TEXEL_FACTOR);
    bool may_have_missed = means.bounce + means.noise_floor < MISSED_SOURCE_FRACTION * means.preview &&
                           samples < MISSED_SOURCE_SAMPLES;
    if (lane == 0) {
        job->result.noise = may_have_missed ? INFINITY : noise;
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
