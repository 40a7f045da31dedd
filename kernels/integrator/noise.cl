/* Measures the noise of a block's two terms and of a group's irradiance cache, from the difference between
 * two halves of their samples. The host's stopping rule compares these figures with the target. */

/* The denoiser divides the noise by the first of these where its window is whole. It is counted on for the
 * second, however few texels the window holds. */
#define MOST_DENOISER_GAIN 12.0F
#define LEAST_DENOISER_GAIN 2.0F
/* In patch sizes: a longer link adds no more to a patch's effective sample count, so that a few links into
 * the open cannot dominate it. */
#define LONGEST_COUNTED_LINK 12.0F

/* Returns the root mean square of the noise that one term of a block will show, relative to all the light of
 * each texel. Every lane must call it. */
INLINE float block_noise(const kernel_globals *kg, uint block, uint lane, bool is_direct)
{
    uint first = block * LANES + lane, cells = texel_cell(kg, first);
    float4 sums = 0; /* the bounce term or its preview, and the number of texels */
    for (uint i = 0; i < MEMBERS_PER_LANE; i++)
        if (texel_is_sampled(kg, first + i))
            sums += (float4)(is_direct ? load3(kg->first_previews[cells + i]) : kg->bounce[cells + i].xyz, 1);
    sums = lanes_sum(kg, lane, sums);
    float ambient = luminance(sums.xyz) / sums.w + kg->film->noise_floor + TINY, total = 0;

    for (uint i = 0; i < MEMBERS_PER_LANE; i++) {
        if (!texel_is_sampled(kg, first + i))
            continue;
        float4 direct = kg->direct[cells + i];
        float variance =
            square((is_direct ? direct.w : kg->bounce[cells + i].w) / (luminance(direct.xyz) + ambient));
        if (!is_direct && kg->scene->denoises && variance > 0)
            variance /= greater(square(MOST_DENOISER_GAIN) * walk_coverage(kg, first + i),
                                square(LEAST_DENOISER_GAIN));
        total += variance;
    }
    total = lanes_sum(kg, lane, total).x;
    return sqrt(total / sums.w);
}

/* Measures the noise of a block's direct term.
 *
 * Reads: texel_graph, statuses, film, film_slots, direct, bounce, first_previews.
 * Writes: nothing. */
KERNEL(measure_direct, direct_job, GROUP_SIZE)
{
    float noise = block_noise(kg, job->block, lane, true);
    if (lane == 0)
        job->result.noise = noise;
}

/* Measures the noise that a block's bounce term will have after denoising. It skips a job that took no
 * samples for lack of an irradiance cache.
 *
 * Reads: texel_graph, statuses, film, film_slots, direct, bounce, first_previews.
 * Writes: nothing. */
KERNEL_WHERE(measure_bounce, bounce_job, GROUP_SIZE, !job->result.missed_group)
{
    float noise = block_noise(kg, job->block, lane, false);
    if (lane == 0)
        job->result.noise = noise;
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
 * Reads: groups, link_lengths, film, patch_lights, cache.
 * Writes: nothing. */
KERNEL(measure_cache, cache_job, GROUP_SIZE)
{
    float4 sums = 0; /* the luminance, the variance, and the number of patches */
    for (uint i = 0, patch = job->group * LANES + lane; i < MEMBERS_PER_LANE; i++, patch++) {
        float4 mean = kg->cache[patch];
        if (mean.x >= 0)
            sums += (float4)(luminance(mean.xyz + load3(kg->patch_lights[patch].lamp_light)),
                             square(mean.w) / cache_effective_sample_count(kg, patch), 1, 0);
    }
    sums = lanes_sum(kg, lane, sums);
    if (lane == 0)
        job->result.noise = sqrt(sums.y * sums.z) / (sums.x + sums.z * kg->film->noise_floor + TINY);
}
