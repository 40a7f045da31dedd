/* Path traces the light probes into spherical harmonics. Each lane leaves its part of a probe's light in
 * `probe_parts`, and a second kernel sums the parts in a fixed order, so the result is reproducible. */

/* A probe's noise is measured against its ambient light plus this fraction of its punctual light, which is
 * about what a surface gets that faces away from the lamps. */
#define PUNCTUAL_FRACTION 0.1F
#define PROBE_LIGHT_FLOATS (sizeof(probe_light) / sizeof(float))
/* A pass takes its pole from a Fibonacci sphere of this many points, which is as good as a uniform one. */
#define POLE_CHOICES (1U << 20)

INLINE surface_point probe_point(__global const probe_record *probe)
{
    surface_point at = {load3(probe->position), (float3)(0), (float3)(0), NONE};
    return at;
}

/* Returns a ray that is clipped to the probe's near and far distances. */
INLINE ray probe_ray(__global const probe_record *probe, float3 direction, float length)
{
    ray r = ray_make(load3(probe->position), direction, lesser(length, probe->far_distance), NONE);
    r.start = probe->near_distance;
    return r;
}

/* Projects light from one direction onto the harmonics. A sample that has overflowed is dropped. */
INLINE void harmonics_add(harmonics *sum, float3 direction, float3 light)
{
    if (!(sum3(light) > 0 && sum3(light) < LARGEST_SAMPLE))
        return;
    float basis[SH_COUNT];
    sh_basis(direction.x, direction.y, direction.z, basis);
    for (int i = 0; i < SH_COUNT; i++)
        sum->coefficients[i] = store3(load3(sum->coefficients[i]) + light * basis[i]);
}

/* Adds one next-event sample of the emitters, and one of the environment. */
INLINE void probe_add_emission(kernel_globals *kg, __global const probe_record *probe,
                               const guide_list *guides, sampler *rng, float nee_ratio, float weight,
                               probe_light *sum)
{
    surface_point at = probe_point(probe);
    for (uint kind = 0; kind < EMISSION_KINDS; kind++) {
        if (!emission_is_sampled(kg, kind))
            continue;
        light_sample sample = guided_emission_sample(kg, kind, &at, guides, sampler_next(rng), nee_ratio);
        bool is_in_range = kind == EMISSION_ENVIRONMENT ||
                           (sample.distance > probe->near_distance && sample.distance < probe->far_distance);
        if (largest(sample.light) > 0 && is_in_range) {
            ray shadow = probe_ray(probe, sample.direction, sample.distance);
            harmonics_add(&sum->ambient, sample.direction,
                          sample.light * trace_transmittance(kg, &shadow, true) * weight);
        }
    }
}

/* Adds one part's direct light from suns and lamps. Each hard light is sampled by a single part, and each
 * soft light by every part. */
INLINE void probe_add_lights(kernel_globals *kg, __global const probe_record *probe, uint seed, uint part,
                             uint part_count, probe_light *sum)
{
    surface_point at = probe_point(probe);
    for (uint i = 0; i < kg->sources->light_count; i++) {
        __global const light_record *light = kg->lights + i;
        bool is_soft = light->flags & LIGHT_IS_SOFT;
        if (!(light->flags & LIGHT_IS_DIRECT) || (!is_soft && i % part_count != part))
            continue;
        sampler rng = sampler_make(seed + light->seed, part);
        ray shadow;
        light_sample sample =
            light_sample_unshadowed(kg, light, &at, at.position, sampler_next(&rng), &shadow);
        if (largest(sample.light) <= 0)
            continue;
        if (light->kind < LIGHT_KIND_RECTANGLE && sample.distance < probe->least_lamp_distance)
            sample.light *= square(sample.distance / probe->least_lamp_distance);
        shadow = probe_ray(probe, shadow.direction, shadow.end);
        float3 shadowed = sample.light * light_visibility(kg, light, &shadow);
        harmonics_add(&sum->punctual, sample.direction, is_soft ? shadowed / (float)part_count : shadowed);
    }
}

/* Sums the parts that the previous kernel has left for the job of the same index. */
INLINE probe_light probe_parts_sum(const kernel_globals *kg, uint part_count)
{
    probe_light sum = {0};
    __global const float *parts = (__global const float *)(kg->probe_parts + kg->job_index * part_count);
    for (uint part = 0; part < part_count; part++)
        for (uint i = 0; i < PROBE_LIGHT_FLOATS; i++)
            ((float *)&sum)[i] += parts[part * PROBE_LIGHT_FLOATS + i];
    return sum;
}

/* Traces one pass of a probe, with a path in each direction of a Fibonacci sphere. Every pass but the first
 * rotates the sphere at random.
 *
 * Reads: patches, link_summaries, probes, film, patch_lights, guiding, guide_choices, guides, cache,
 * cached_groups.
 * Writes: probe_parts. */
KERNEL(sample_probes, probe_job, LANES)
{
    __global const probe_record *probe = kg->probes + job->probe;
    uint seed = hash_pair(hash_pair(probe->seed, kg->scene->seed), job->pass), count = probe->sample_count;
    basis rotation = {(float3)(1, 0, 0), (float3)(0, 1, 0), (float3)(0, 0, 1)};
    if (job->pass > 0) {
        basis around = basis_around(fibonacci_direction(hash(seed) % POLE_CHOICES, POLE_CHOICES));
        float2 spin = circle_point(unit_float(hash(seed + 1)));
        rotation.x = around.x * spin.x + around.y * spin.y;
        rotation.y = around.y * spin.x - around.x * spin.y;
        rotation.z = around.z;
    }

    surface_point at = probe_point(probe);
    guide_list guides = scene_has_guides(kg) ? guides_of(&probe->guides, probe->guide_count) : guides_none();
    probe_light sum = {0};
    for (uint i = lane; i < count; i += LANES) {
        sampler rng = sampler_make(seed, i);
        float3 direction = basis_apply(rotation, fibonacci_direction(i, count));
        probe_add_emission(kg, probe, &guides, &rng, 1, 1 / (float)count, &sum);
        path p;
        path_begin(kg, &p, &at, probe_ray(probe, direction, FAR_AWAY), probe->bounces, 1, &guides, &rng);
        p.reads_cache = job->reads_cache;
        while (path_step(kg, &p, &rng)) {
        }
        if (p.missed_group) {
            JOB_MAX(&job->result.missed_group, p.missed_group);
            return;
        }
        harmonics_add(&sum.ambient, direction, (p.radiance - p.guided_radiance) * (4 * PI / (float)count));
        harmonics_add(&sum.ambient, p.guided_direction, p.guided_radiance * (4 * PI / (float)count));
        sum.back_faces += p.first_is_back ? 1 / (float)count : 0.0F;
    }
    probe_add_lights(kg, probe, seed, lane, LANES, &sum);
    kg->write.probe_parts[kg->job_index * LANES + lane] = sum;
}

/* Adds the pass that `sample_probes` has traced to the probe's mean, and measures its noise.
 *
 * Reads: probe_parts, film.
 * Writes: probes. */
KERNEL_WHERE(sum_probes, probe_job, 1, !job->result.missed_group)
{
    __global probe_record *probe = kg->write.probes + job->probe;
    probe_light pass = probe_parts_sum(kg, LANES);
    bool is_new = job->starts_mean;
    float weight = batch_weight(kg, job->pass, 1), variance = 0;
    __global float *mean = (__global float *)&probe->mean;
    for (uint i = 0; i < PROBE_LIGHT_FLOATS; i++)
        mean[i] = (is_new ? 0.0F : mean[i] * (1 - weight)) + ((float *)&pass)[i] * weight;
    /* A running average fades in from black, but whether the probe is buried must be known at once. */
    if (is_new)
        probe->mean.back_faces = pass.back_faces;

    for (int i = 0; i < SH_COUNT; i++) {
        float brightness =
            luminance(load3(pass.ambient.coefficients[i]) + load3(pass.punctual.coefficients[i]));
        probe->imbalance[i] = (is_new ? 0.0F : probe->imbalance[i] * (1 - weight)) +
                              (job->pass & 1 ? -brightness : brightness) * weight;
        variance += square(probe->imbalance[i]);
    }
    float level = luminance(load3(probe->mean.ambient.coefficients[0]) +
                            load3(probe->mean.punctual.coefficients[0]) * PUNCTUAL_FRACTION);
    bool is_buried = probe->mean.back_faces > BURIED_BACK_FACES;
    job->result.noise = sqrt(variance / SH_COUNT) /
                        (level + (is_buried ? kg->film->noise_floor : kg->film->least_noise_floor) + TINY);
}
