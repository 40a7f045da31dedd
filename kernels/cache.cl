/* The cache holds, for each patch, the irradiance that a path does not aim at when it gets there. It is
 * measured with whole paths, so it has none of the preview's error; its noise averages out over the many
 * patches that a texel sees. The fourth channel is as in a texel's terms. */

/* A group's cache is dropped when its preview has moved by this share, as a root mean square. */
#define CACHE_STALE_SHARE 0.01F
/* Of the darkness. */
#define DIM_SHARE 0.1F
/* In patch sizes. */
#define FURTHEST_COMPANY 12.0F

/* What the preview has for the same light. */
INLINE float3 patch_cached_preview(const world *w, uint patch)
{
    return load3(w->patch_lights[patch].glow) + load3(w->patch_lights[patch].gathered);
}

/* Most of a level is so dim in any one style that its preview will do. */
INLINE bool patch_keeps_preview(const world *w, uint patch)
{
    return w->frame->style != 0 &&
           largest(load3(w->patch_lights[patch].cached_preview)) < DIM_SHARE * w->frame->darkness;
}

INLINE float4 cache_begin(const world *w, uint patch)
{
    if (!patch_is_in_use(w, patch) || w->patches[patch].calm <= 0)
        return NO_SAMPLES;
    w->patch_lights[patch].cached_preview = store3(patch_cached_preview(w, patch));
    /* A style's glow is all from emitters, which a path aims at. */
    return (float4)(patch_keeps_preview(w, patch) ? load3(w->patch_lights[patch].gathered) : (float3)(0), 0);
}

/* A group's patches share one sequence each round, as a block's texels do. */
KERNEL(sample_cache, LANES)
{
    uint patch = job->id * LANES + lane;
    if (job->first == 0)
        w->cache[patch] = cache_begin(w, patch);
    float4 mean = w->cache[patch];
    if (mean.x < 0 || patch_keeps_preview(w, patch))
        return;
    __global const instance_record *instance = patch_instance(w, patch);
    place at = patch_place(w, patch);
    if (patches_have_favourites(w))
        place_take_favourite(w, &at, patch);
    uint start = round_start(job->first), first_index = lane * round_size(start) - start;
    uint seed =
        hash_pair(hash_pair(~instance->seed, w->frame->seed), job->id - instance->first_patch / LANES);

    path p;
    sampler numbers;
    bool goes_on = false;
    for (uint sample = job->first; sample < job->first + job->count; sample += !goes_on) {
        if (!goes_on) {
            numbers = sampler_make(hash_pair(seed, ~start), first_index + sample);
            ray first =
                ray_make(at.position, place_scatter(&at, sampler_next(&numbers)), FAR_AWAY, at.viewer);
            p = path_begin(at, first, w->frame->bounces - 1);
            p.emitter_ratio = AIMING_ALONE;
            if (p.bounces > 0)
                p.radiance = splashes_sample(w, &at, &numbers) * (1 / PI);
            numbers.pair++;
        }
        goes_on = path_step(w, &p, &numbers);
        if (!goes_on)
            mean =
                mean_add(w, mean, sum3(p.radiance) < LARGEST_SAMPLE ? p.radiance * PI : (float3)(0), sample);
    }
    w->cache[patch] = mean;
}

/* About how many patches share the view of a texel that sees this one. Seeing is mutual, so it goes by how
 * far its own links reach. */
INLINE float patch_company(const world *w, uint patch)
{
    float size = patch_instance(w, patch)->patch_size;
    float8 sum = 0;
    for (ulong link = patch * (ulong)PATCH_LINKS; link < (patch + 1) * (ulong)PATCH_LINKS; link += 8)
        sum += LESSER(GREATER(ROW(w->link_lengths + link), -ROW(w->link_lengths + link)),
                      (float8)(FURTHEST_COMPANY * size));
    return greater(PI * square(sum8(sum) / (PATCH_LINKS * size)), 1.0F);
}

/* The job's value becomes the noise that a texel takes from such patches, relative to their mean light. */
KERNEL(measure_cache, GROUP_SIZE)
{
    float4 sums = 0; /* light, squared noise and patches */
    for (uint i = 0, patch = job->id * LANES + lane; i < TEXELS_AN_ITEM; i++, patch++) {
        float4 mean = w->cache[patch];
        if (mean.x >= 0)
            sums += (float4)(luminance(mean.xyz + load3(w->patch_lights[patch].lamp_light)),
                             square(mean.w) / patch_company(w, patch), 1, 0);
    }
    sums = lanes_sum(w, lane, sums);
    if (lane == 0)
        job->value = sqrt(sums.y * sums.z) / (sums.x + sums.z * w->frame->darkness + 1e-30F);
}

/* Reports 1 if the group's cache is out of date. */
KERNEL(review_cache, GROUP_SIZE)
{
    float4 sums = 0; /* squared changes, and patches */
    for (uint i = 0, patch = job->id * LANES + lane; i < TEXELS_AN_ITEM; i++, patch++) {
        if (w->cache[patch].x < 0)
            continue;
        __global const patch_light *light = w->patch_lights + patch;
        float3 now = patch_cached_preview(w, patch);
        float level = sum3(now + load3(light->lamp_light)) + 3 * NEGLIGIBLE * w->frame->darkness + 1e-30F;
        sums += (float4)(square(lesser(sum3(magnitudes(now - load3(light->cached_preview))) / level, 1.0F)),
                         1, 0, 0);
    }
    sums = lanes_sum(w, lane, sums);
    if (lane == 0)
        job->found = !(sums.x <= square(CACHE_STALE_SHARE) * sums.y) || sums.y == 0;
}
