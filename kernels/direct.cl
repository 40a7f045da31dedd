/* The direct light of suns and near lamps, summed over all of them at each texel. It is never filtered:
 * samples spread over the texel smooth the edges of shadows. The fourth channel is the luminance of one half
 * of the samples less that of the other, which measures the noise. */

#define AUDIT_SAMPLES 2
/* In texels. A little under one, since bilinear filtering blurs too. */
#define SHADOW_FOOTPRINT 0.8F

/* A point of the texel that nothing separates from its middle. */
INLINE float3 texel_point(__global const texel_record *record, float2 random)
{
    uint4 bytes = (uint4)(record->clearances) >> (uint4)(0, 8, 16, 24) & 0xff;
    float2 offset = random - 0.5F;
    offset *= (float2)(offset.x > 0 ? bytes.x : bytes.z, offset.y > 0 ? bytes.y : bytes.w) *
              (SHADOW_FOOTPRINT / 255);
    return load3(record->position) + load3(record->axes[0]) * offset.x + load3(record->axes[1]) * offset.y;
}

INLINE float light_direct_share(__global const light_record *light, float3 position)
{
    if (!(light->flags & LIGHT_IS_DIRECT) && light->channel == NONE)
        return 0;
    float3 apart = load3(light->frame.translation) - position;
    return dot3(apart, apart) < square(light->near_radius) ? light_near_share(light, position) : 0.0F;
}

INLINE arrival direct_arrival(const world *w, __global const light_record *light, uint texel, const place *at,
                              uint index, bool is_centred, ray *shadow)
{
    uint seed = hash_pair(block_seed(w, texel / LANES), texel % LANES) + light->seed;
    sampler numbers = sampler_make(seed, index);
    float3 eye = is_centred ? at->position : texel_point(w->texels + texel, sampler_next(&numbers));
    float2 random = light->flags & LIGHT_IS_SOFT ? sampler_next(&numbers) : (float2)(0);
    return light_arrival(w, light, at, eye, random, shadow);
}

/* How a batch of samples enters a running mean. */
INLINE float batch_weight(const world *w, uint before, uint count)
{
    return w->frame->blend > 0 ? w->frame->blend : (float)count / (float)(before + count);
}

/* Samples enter a mean of paths one by one, so that it cannot matter how a round is cut into jobs. */
INLINE float4 mean_add(const world *w, float4 mean, float3 light, uint sample)
{
    float side = sample & FIRST_ROUND / 2 ? -1.0F : 1.0F;
    return mean + ((float4)(light, side * luminance(light)) - mean) * batch_weight(w, sample, 1);
}

/* A mean starts afresh with the first sample; a running average only when its texel is new. */
INLINE bool mean_is_new(const world *w, __global const job_record *job)
{
    return w->frame->blend > 0 ? job->flags & JOB_DROP : job->first == 0;
}

KERNEL(sample_direct, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_sampled(w, texel))
        return;
    float4 sum = 0;
    float3 flow = 0;
    lanes4 visible = {(float4)(0)};
    float3 position = load3(w->texels[texel].position);
    lamp_search search;
    search.depth = 0;
    lamp_search_enter(&search, w->lamp_nodes, 0, position);
    for (uint turn = 0;; turn++) {
        uint index = turn < w->frame->sun_count ? turn : lamp_search_next(&search, w->lamp_nodes, position);
        if (index == NONE)
            break;
        __global const light_record *light = w->lights + index;
        float share = light_direct_share(light, position);
        if (share <= 0)
            continue;
        place at = texel_place(w, texel);
        for (uint i = 0; i < job->count; i++) {
            ray shadow;
            arrival sample =
                direct_arrival(w, light, texel, &at, job->first + i, job->flags & JOB_CENTRED, &shadow);
            float3 irradiance = arrival_irradiance(&sample, &at);
            if (largest(irradiance) <= 0) {
                if (light->beam < BEAM_RECTANGLE)
                    break;
                continue;
            }
            float3 visibility = light_visibility(w, light, &shadow);
            irradiance *= visibility * share;
            sum.w += luminance(irradiance) * (2 * i < job->count ? 1.0F : -1.0F);
            if (light->flags & LIGHT_IS_DIRECT)
                sum.xyz += irradiance, flow += sample.direction * luminance(irradiance);
            if (light->channel != NONE)
                visible.lane[light->channel] += luminance(visibility);
        }
    }

    if (job->flags & JOB_CENTRED) {
        JOB_MAX(&job->peak, as_uint(largest(sum.xyz)));
        texel_add_total(w, texel, sum.xyz);
    }
    uint cell = texel_cell(w, texel);
    if (cell == NONE)
        return;
    bool is_new = mean_is_new(w, job);
    float weight = batch_weight(w, job->first, job->count), scale = weight / (float)job->count;
    w->direct[cell] = (is_new ? (float4)(0) : w->direct[cell] * (1 - weight)) + sum * scale;
    if (w->frame->has_extras) {
        __global extras_record *extras = w->extras + texel;
        extras->direct_flow =
            store3((is_new ? (float3)(0) : load3(extras->direct_flow) * (1 - weight)) + flow * scale);
        vstore4((is_new ? (float4)(0) : vload4(0, extras->visibility) * (1 - weight)) + visible.all * scale,
                0, extras->visibility);
    }
}

/* Reports 1 if the edit can have changed the block's direct light: a shadow ray is in doubt that passes the
 * edit, or belongs to a light that was edited. */
KERNEL(audit_direct, LANES)
{
    uint texel = job->id * LANES + lane;
    if (job->found || !texel_is_sampled(w, texel))
        return;
    float3 position = load3(w->texels[texel].position);
    for (uint entry = 0; entry < w->frame->audited_count; entry++) {
        __global const light_record *light = w->lights + w->audited[entry];
        bool is_suspect = w->audited[entry] >= w->frame->light_count;
        if (!(is_suspect ||
              light_passes_change(w, light, position, block_instance(w, job->id)->texel_size)) ||
            light_direct_share(light, position) <= 0)
            continue;
        place at = texel_place(w, texel);
        for (uint i = 0; i < AUDIT_SAMPLES; i++) {
            ray shadow;
            arrival sample = direct_arrival(w, light, texel, &at, i, false, &shadow);
            if (largest(arrival_irradiance(&sample, &at)) > 0 && shadow_is_in_doubt(w, light, &shadow)) {
                job_report(job, 1);
                return;
            }
        }
    }
}
