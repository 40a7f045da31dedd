/* The direct term: the light of every sun and near lamp, summed at each texel. It is never denoised. Its
 * shadow rays start all over the texel, which antialiases shadows and projected patterns. */

/* The preview takes one shadow ray to each lamp, from a texel's centre. A sun's shadows are sharp and deep,
 * so it gets this many, which are spread over the texel. */
#define PREVIEW_SUN_SAMPLES 4

/* Returns the share of a light that the direct term samples at a position. A light whose direct light is not
 * baked is still sampled if it has a channel of the shadow mask. */
INLINE float light_direct_share(__global const light_record *light, float3 position)
{
    if (!(light->flags & LIGHT_IS_DIRECT) && light->channel == NONE)
        return 0;
    float3 apart = load3(light->frame.translation) - position;
    return dot3(apart, apart) < square(light->near_radius) ? light_near_share(light, position) : 0.0F;
}

/* Returns how much of a texel's width a lamp's beam must be filtered over, from 0 to 1. A beam that fades
 * over two texels or more needs none, and is exact at the texel's centre. */
INLINE float beam_sharpness(__global const light_record *light, float3 position, float texel_size)
{
    if (light->map.first_pixel)
        return 1;
    if (light->kind != LIGHT_KIND_SPOT && light->kind != LIGHT_KIND_PROJECTOR)
        return 0;
    float versine = light->outer_versine - 0.5F * light->penumbra;
    float fade_angle = light->kind == LIGHT_KIND_PROJECTOR
                           ? light->fade * lesser(light->extent.x, light->extent.y)
                           : light->penumbra / sqrt(versine * (2 - versine) + TINY);
    return saturate(2 - fade_angle * length3(load3(light->frame.translation) - position) / texel_size);
}

/* Returns a texel's unshadowed sample `index` of a light, and sets up its shadow ray. */
INLINE light_sample direct_sample(const kernel_globals *kg, __global const light_record *light, uint texel,
                                  const surface_point *at, uint index, bool is_centred, ray *shadow)
{
    uint seed = hash_pair(block_seed(kg, texel / LANES), texel % LANES) + light->seed;
    sampler rng = sampler_make(seed, index);
    float3 shadow_origin = is_centred ? at->position : texel_jitter(kg->texels + texel, sampler_next(&rng));
    float2 random = light->flags & LIGHT_IS_SOFT ? sampler_next(&rng) : (float2)(0);
    surface_point lit = *at;
    lit.position += (shadow_origin - at->position) *
                    beam_sharpness(light, at->position, kg->blocks[texel / LANES].texel_size);
    return light_sample_unshadowed(kg, light, &lit, shadow_origin, random, shadow);
}

/* Which samples of each light a lane takes: from `first` on, every `stride`th of `count`. */
typedef struct direct_samples {
    uint first, count;
    uint own, stride; /* the lane's first among those */
    bool is_centred;
} direct_samples;

/* The sums over one job's samples of a texel. */
typedef struct direct_sums {
    float4 light;
    float3 moment;
    lanes4 visibility; /* by channel of the shadow mask */
    uint reached_lights;
    bool has_soft_light; /* one faces it, whether or not that is blocked */
} direct_sums;

INLINE void direct_add_light(kernel_globals *kg, uint texel, __global const light_record *light, float share,
                             direct_samples taken, direct_sums *sums)
{
    surface_point at = texel_point(kg, texel);
    float weight = 1;
    if (taken.is_centred && light->kind == LIGHT_KIND_SUN)
        taken.count *= PREVIEW_SUN_SAMPLES, weight /= PREVIEW_SUN_SAMPLES, taken.is_centred = false;
    for (uint i = taken.own; i < taken.count; i += taken.stride) {
        ray shadow;
        light_sample sample =
            direct_sample(kg, light, texel, &at, taken.first + i, taken.is_centred, &shadow);
        float3 irradiance = light_sample_irradiance(&sample, &at);
        if (largest(irradiance) <= 0) {
            /* Only area lights and sharp beams vary from sample to sample. */
            if (light->kind < LIGHT_KIND_RECTANGLE &&
                beam_sharpness(light, at.position, kg->blocks[texel / LANES].texel_size) == 0)
                break;
            continue;
        }
        sums->has_soft_light |= (light->flags & LIGHT_IS_SOFT) != 0;
        float3 visibility = light_visibility(kg, light, &shadow) * weight;
        irradiance *= visibility * share;
        if (largest(visibility) > 0)
            sums->reached_lights |= LIGHT_BIT(light->slot);
        sums->light.w += luminance(irradiance) * (2 * i < taken.count ? 1.0F : -1.0F);
        if (light->flags & LIGHT_IS_DIRECT)
            sums->light.xyz += irradiance, sums->moment += sample.direction * luminance(irradiance);
        if (light->channel != NONE)
            sums->visibility.lane[light->channel] += luminance(visibility);
    }
}

/* Sums a lane's samples of every sun and near lamp at a texel. */
INLINE direct_sums texel_direct(kernel_globals *kg, uint texel, direct_samples taken)
{
    direct_sums sums = {(float4)(0), (float3)(0), {(float4)(0)}, 0};
    float3 position = load3(kg->texels[texel].position);
    lamp_search lamps;
    lamps.depth = 0;
    lamp_search_enter(&lamps, kg->lamp_nodes, 0, position);
    for (uint i = 0;; i++) {
        uint index = i < kg->sources->sun_count ? i : lamp_search_next(&lamps, kg->lamp_nodes, position);
        if (index == NONE)
            return sums;
        float share = light_direct_share(kg->lights + index, position);
        if (share > 0) {
            direct_add_light(kg, texel, kg->lights + index, share, taken, &sums);
            /* With fewer samples than lanes, the next light goes to the lanes that had none of this one. */
            taken.own = (taken.own + taken.stride - taken.count % taken.stride) % taken.stride;
        }
    }
}

INLINE void direct_accumulate(const kernel_globals *kg, __global const direct_job *job, uint texel,
                              const direct_sums *sums)
{
    uint cell = texel_cell(kg, texel);
    if (cell == NONE)
        return;
    bool is_new = job->starts_mean;
    float weight = batch_weight(kg, job->first_sample, job->sample_count),
          scale = weight / (float)job->sample_count;
    kg->write.direct[cell] = (is_new ? (float4)(0) : kg->direct[cell] * (1 - weight)) + sums->light * scale;
    if (kg->film->has_extras) {
        __global extras_record *extras = kg->write.extras + texel;
        extras->direct_moment = store3((is_new ? (float3)(0) : load3(extras->direct_moment) * (1 - weight)) +
                                       sums->moment * scale);
        vstore4((is_new ? (float4)(0) : vload4(0, extras->visibility) * (1 - weight)) +
                    sums->visibility.all * scale,
                0, extras->visibility);
    }
}

/* Sums a value over the lanes that share a texel. */
INLINE float4 sharers_sum(const kernel_globals *kg, bool is_wide, uint own, float4 value)
{
    return is_wide ? lanes_sum(kg, own, value) : team_sum(kg, value);
}

/* A team shares each texel's samples or, in a wide job, a whole work-group does. */
INLINE void direct_job_run(kernel_globals *kg, __global direct_job *job, uint lane, bool is_wide)
{
    uint sharers = is_wide ? GROUP_SIZE : TEAM_SIZE, own = lane % sharers;
    uint texel = job->block * LANES + lane / sharers;
    direct_samples taken = {job->first_sample, job->sample_count, own, sharers, job->is_preview};
    direct_sums sums = {(float4)(0), (float3)(0), {(float4)(0)}, 0};
    if (texel_is_sampled(kg, texel))
        sums = texel_direct(kg, texel, taken);
    lanes_set_bits(&job->result.reached_lights, sums.reached_lights);
    lanes_set_bits(&job->result.has_soft_light, sums.has_soft_light);
    sums.light = sharers_sum(kg, is_wide, own, sums.light);
    if (kg->film->has_extras) {
        sums.moment = sharers_sum(kg, is_wide, own, (float4)(sums.moment, 0)).xyz;
        sums.visibility.all = sharers_sum(kg, is_wide, own, sums.visibility.all);
    }
    if (own != 0 || !texel_is_sampled(kg, texel))
        return;
    if (job->is_preview)
        JOB_MAX(&job->result.peak_bits, as_uint(largest(sums.light.xyz)));
    direct_accumulate(kg, job, texel, &sums);
}

/* Adds samples of every sun and near lamp to the direct term of a block.
 *
 * Reads: texels, statuses, film, film_slots.
 * Writes: extras, direct. */
KERNEL_WHERE(sample_direct, direct_job, LANES *TEAM_SIZE, !job->is_wide)
{
    direct_job_run(kg, job, lane, false);
}

/* Does the same for a GPU's jobs with many samples. Few blocks go on so far, so a launch would last as long
 * as the rays of one lane.
 *
 * Reads: texels, statuses, film, film_slots.
 * Writes: extras, direct. */
KERNEL_WHERE(sample_direct_widely, direct_job, LANES *GROUP_SIZE, job->is_wide)
{
    direct_job_run(kg, job, lane, true);
}
