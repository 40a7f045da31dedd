/* Decides whether a probe's samples are stale. A probe has fixed links to patches, as a patch does. They give
 * it a preview that is free of noise, and the change in that preview decides. */

/* In `probe_links`, this bit marks a link that has hit a back face. */
#define PROBE_LINK_AT_BACK 0x80000000U
/* Each part takes one next-event sample, which MIS weighs against the links. */
#define PROBE_NEE_RATIO ((float)PROBE_PREVIEW_PARTS / PROBE_LINKS)
/* The first coefficient of even light, for each lux that it gives a surface. */
#define COEFFICIENT_PER_LUX 1.128379F

INLINE path_hit probe_link_trace(kernel_globals *kg, __global const probe_record *probe, uint link, ray *r)
{
    surface_point at = probe_point(probe);
    *r = probe_ray(probe, fibonacci_direction(link, PROBE_LINKS), FAR_AWAY);
    return trace_path_hit(kg, r, &at, PROBE_NEE_RATIO, unit_float(hash_pair(probe->seed, link)));
}

INLINE bool probe_link_is_crossed(const kernel_globals *kg, __global const probe_review_job *job,
                                  float3 origin, float3 direction, uint target, float length)
{
    float margin = patch_instance(kg, target & ~PROBE_LINK_AT_BACK)->patch_size;
    return edit_is_crossed(kg, origin, direction, length, margin) ||
           (job->has_missed &&
            box_is_crossed(&job->missed, origin, safe_reciprocal(direction), length, margin));
}

/* Traces a probe's dirty links again, and leaves its preview in parts for `review_probes`.
 *
 * Reads: patches, link_summaries, probes, exitances, guides.
 * Writes: probe_links, probe_link_lengths, probe_parts. */
KERNEL(preview_probes, probe_review_job, PROBE_PREVIEW_PARTS)
{
    __global const probe_record *probe = kg->probes + job->probe;
    surface_point at = probe_point(probe);
    probe_light sum = {0};
    for (uint link = lane; link < PROBE_LINKS; link += PROBE_PREVIEW_PARTS) {
        __global word *target = kg->write.probe_links + job->probe * PROBE_LINKS + link;
        __global float *length = kg->write.probe_link_lengths + job->probe * PROBE_LINKS + link;
        float3 direction = fibonacci_direction(link, PROBE_LINKS), radiance = 0, tint = 1;
        if (job->is_new || *length < 0 ||
            probe_link_is_crossed(kg, job, at.position, direction, *target, *length)) {
            ray r;
            path_hit end = probe_link_trace(kg, probe, link, &r);
            bool is_miss = end.found.instance == NONE;
            *target = is_miss ? NO_PATCH
                              : hit_connected_patch(kg, &r, &end) | (end.is_back ? PROBE_LINK_AT_BACK : 0);
            *length = (is_miss ? FAR_AWAY : end.found.distance) * (end.is_plain ? 1 : -1);
            radiance = end.emitted, tint = end.tint;
        }
        if (*length == FAR_AWAY || *length == -FAR_AWAY)
            radiance += tint * environment_evaluate(kg, &at, direction, PROBE_NEE_RATIO);
        else if (probe->bounces > 0)
            radiance += tint * kg->exitances[*target & ~PROBE_LINK_AT_BACK].xyz * (1 / PI);
        harmonics_add(&sum.ambient, direction, radiance * (4 * PI / PROBE_LINKS));
        sum.back_faces += *target & PROBE_LINK_AT_BACK ? 1.0F / PROBE_LINKS : 0.0F;
    }
    sampler rng = sampler_make(probe->seed, lane);
    guide_list guides = guides_none();
    probe_add_emission(kg, probe, &guides, &rng, PROBE_NEE_RATIO, 1.0F / PROBE_PREVIEW_PARTS, &sum);
    probe_add_lights(kg, probe, probe->seed, lane, PROBE_PREVIEW_PARTS, &sum);
    kg->write.probe_parts[kg->job_index * PROBE_PREVIEW_PARTS + lane] = sum;
}

/* Returns the Euclidean distance over all coefficients and channels. */
INLINE float harmonics_distance(const harmonics *a, const harmonics *b)
{
    float sum = 0;
    for (int i = 0; i < SH_COUNT; i++) {
        float3 apart = load3(a->coefficients[i]) - load3(b->coefficients[i]);
        sum += dot3(apart, apart);
    }
    return sqrt(sum);
}

/* Returns the part of a link's radiance that a guide could find too, times the link's solid angle. */
SHARED float3 probe_link_source_light(kernel_globals *kg, uint index, uint link)
{
    __global const probe_record *probe = kg->probes + index;
    surface_point at = probe_point(probe);
    float length = kg->probe_link_lengths[index * PROBE_LINKS + link];
    uint target =
        probe->bounces > 0 ? kg->probe_links[index * PROBE_LINKS + link] & ~PROBE_LINK_AT_BACK : NO_PATCH;
    ray r;
    float3 tint = length < 0 ? probe_link_trace(kg, probe, link, &r).tint : (float3)(1);
    return link_source_radiance(kg, &at, fibonacci_direction(link, PROBE_LINKS), target, length,
                                PROBE_NEE_RATIO) *
           tint * (4 * PI / PROBE_LINKS);
}

/* In lux: the mean irradiance of a probe's preview, without that of its lucky links. Over all the ways that a
 * surface can face, the mean cosine is a quarter. */
INLINE float probe_ambient(kernel_globals *kg, uint index, const probe_light *preview)
{
    float linked = luminance(load3(preview->ambient.coefficients[0])) / COEFFICIENT_PER_LUX, lucky = 0;
    for (uint link = 0; link < PROBE_LINKS && linked > 0; link++) {
        float own = luminance(probe_link_source_light(kg, index, link)) / 4;
        lucky += own > LUCKY_LINK_FRACTION * linked ? own : 0.0F;
    }
    return greater(linked - lucky, 0.0F);
}

/* Chooses a probe's guides, and has its preview take the light through them from rays of its own, as a patch
 * does. */
INLINE void probe_add_guided_light(kernel_globals *kg, __global const probe_review_job *job,
                                   probe_light *preview)
{
    __global probe_record *probe = kg->write.probes + job->probe;
    surface_point at = probe_point(probe);
    float ambient = scene_has_guides(kg) ? probe_ambient(kg, job->probe, preview) : 0.0F;
    guide_list guides = guides_choose(kg, &at, 0, ambient, &probe->guides, probe->guide_count);
    probe->guide_count = guides.count;
    if (!guides_any(&guides))
        return;
    harmonics linked = {0};
    for (uint link = 0; link < PROBE_LINKS; link++) {
        float3 direction = fibonacci_direction(link, PROBE_LINKS);
        if (guides_pdf(kg, &guides, at.position, direction) > 0)
            harmonics_add(&linked, direction, probe_link_source_light(kg, job->probe, link));
    }
    for (int i = 0; i < SH_COUNT; i++)
        preview->ambient.coefficients[i] =
            store3(load3(preview->ambient.coefficients[i]) - load3(linked.coefficients[i]));
    for (uint i = 0; i < guided_preview_ray_count(&guides); i++) {
        light_sample sample = guided_preview_sample(kg, &at, &guides, probe->seed, i, PROBE_NEE_RATIO);
        if (sample.distance > probe->near_distance &&
            (sample.distance < probe->far_distance || sample.distance == FAR_AWAY) &&
            (probe->bounces > 0 || sample.distance == FAR_AWAY))
            harmonics_add(&preview->ambient, sample.direction, sample.light);
    }
}

/* Restarts a probe from its preview if that has moved too far since its samples were begun, if it cannot
 * explain them, or if the probe has entered or left a solid.
 *
 * Reads: patches, probe_links, probe_link_lengths, probe_parts, film, patch_lights, guiding, guides.
 * Writes: probes. */
KERNEL(review_probes, probe_review_job, 1)
{
    __global probe_record *probe = kg->write.probes + job->probe;
    probe_light now = probe_parts_sum(kg, PROBE_PREVIEW_PARTS), before = probe->first_preview;
    probe_add_guided_light(kg, job, &now);
    float change = harmonics_distance(&now.ambient, &before.ambient) +
                   harmonics_distance(&now.punctual, &before.punctual);
    float level = length3(load3(now.ambient.coefficients[0])) + kg->film->negligible_light;
    bool is_unexplained = length3(load3(probe->mean.ambient.coefficients[0])) > UNEXPLAINED_FACTOR * level;
    if (!job->is_new && !job->drops_samples && !is_unexplained && change <= STALE_FRACTION * level &&
        (now.back_faces > BURIED_BACK_FACES) == (before.back_faces > BURIED_BACK_FACES))
        return;
    probe->first_preview = probe->mean = now;
    job->result.is_stale = 1;
    job->result.has_changed_visibly = change > LENIENT_FRACTION * level;
    job->result.is_buried = now.back_faces > BURIED_BACK_FACES;
}
