/* Light probes. A probe's work is split into parts, which a second kernel adds up in a fixed order. Its
 * preview links to patches as they do to each other, and likewise tells when its samples are out of date. */

#define LOOK_UPS_A_TEXEL 16
/* Of a lamp's light, in what noise is measured against: a surface that faces away gets about this much. */
#define PUNCTUAL_SHARE 0.1F
#define PROBE_LIGHT_FLOATS (sizeof(probe_light) / sizeof(float))

INLINE place probe_place(__global const probe_record *probe)
{
    place at = {load3(probe->position), (float3)(0), (float3)(0), NONE};
    return at;
}

INLINE ray probe_ray(__global const probe_record *probe, float3 direction, float length)
{
    ray r = ray_make(load3(probe->position), direction, lesser(length, probe->far_distance), NONE);
    r.start = probe->near_distance;
    return r;
}

INLINE void harmonics_add(harmonics *sum, float3 direction, float3 light)
{
    if (!(sum3(light) > 0 && sum3(light) < LARGEST_SAMPLE))
        return;
    float basis[SH_COUNT];
    sh_basis(direction.x, direction.y, direction.z, basis);
    for (int i = 0; i < SH_COUNT; i++)
        sum->coefficients[i] = store3(load3(sum->coefficients[i]) + light * basis[i]);
}

/* Aims once at each kind of glow. */
INLINE void probe_add_glow(world *w, __global const probe_record *probe, sampler *numbers, float ratio,
                           float weight, probe_light *sum)
{
    place at = probe_place(probe);
    for (uint kind = 0; kind < GLOW_KINDS; kind++) {
        if (!glow_is_aimed_at(w, kind))
            continue;
        arrival sample = glow_aim(w, kind, &at, sampler_next(numbers), ratio);
        bool is_in_range = kind == GLOW_SKY ||
                           (sample.distance > probe->near_distance && sample.distance < probe->far_distance);
        if (largest(sample.light) > 0 && is_in_range) {
            ray shadow = probe_ray(probe, sample.direction, sample.distance);
            harmonics_add(&sum->ambient, sample.direction,
                          sample.light * transmittance(w, &shadow, true) * weight);
        }
    }
}

/* The parts share out the hard lights, and each takes a sample of every soft one. */
INLINE void probe_add_lights(world *w, __global const probe_record *probe, uint seed, uint part,
                             uint part_count, probe_light *sum)
{
    place at = probe_place(probe);
    for (uint i = 0; i < w->frame->light_count; i++) {
        __global const light_record *light = w->lights + i;
        bool is_soft = light->flags & LIGHT_IS_SOFT;
        if (!(light->flags & LIGHT_IS_DIRECT) || (!is_soft && i % part_count != part))
            continue;
        sampler numbers = sampler_make(seed + light->seed, part);
        ray shadow;
        arrival sample = light_arrival(w, light, &at, at.position, sampler_next(&numbers), &shadow);
        if (largest(sample.light) <= 0)
            continue;
        shadow = probe_ray(probe, shadow.direction, shadow.end);
        float3 light_seen = sample.light * light_visibility(w, light, &shadow);
        harmonics_add(&sum->punctual, sample.direction,
                      is_soft ? light_seen / (float)part_count : light_seen);
    }
}

INLINE probe_light parts_sum(const world *w, __global const job_record *job, uint part_count)
{
    probe_light sum = {0};
    __global const float *parts = (__global const float *)(w->probe_parts + (job - w->jobs) * part_count);
    for (uint part = 0; part < part_count; part++)
        for (uint i = 0; i < PROBE_LIGHT_FLOATS; i++)
            ((float *)&sum)[i] += parts[part * PROBE_LIGHT_FLOATS + i];
    return sum;
}

#define PROBE_LINK_AT_BACK 0x80000000U

KERNEL(preview_probes, PROBE_PREVIEW_PARTS)
{
    const float ratio = (float)PROBE_PREVIEW_PARTS / PROBE_LINKS;
    __global const probe_record *probe = w->probes + job->id;
    place at = probe_place(probe);
    probe_light sum = {0};
    for (uint link = lane; link < PROBE_LINKS; link += PROBE_PREVIEW_PARTS) {
        __global word *target = w->probe_targets + job->id * PROBE_LINKS + link;
        __global float *length = w->probe_link_lengths + job->id * PROBE_LINKS + link;
        float3 direction = fibonacci_direction(link, PROBE_LINKS), radiance = 0, tint = 1;
        if ((job->flags & JOB_WHOLE) || *length < 0 ||
            change_is_crossed(w, at.position, direction, *length,
                              patch_instance(w, *target & ~PROBE_LINK_AT_BACK)->patch_size)) {
            ray r = probe_ray(probe, direction, FAR_AWAY);
            landing end = ray_land(w, &r, &at, ratio, unit_float(hash_pair(probe->seed, link)));
            bool is_miss = end.found.instance == NONE;
            *target = is_miss ? NO_PATCH : patch_met(w, &r, &end) | (end.is_back ? PROBE_LINK_AT_BACK : 0);
            *length = (is_miss ? FAR_AWAY : end.found.distance) * (end.is_plain ? 1 : -1);
            radiance = end.emitted, tint = end.tint;
        }
        if (*length == FAR_AWAY || *length == -FAR_AWAY)
            radiance += tint * sky_met(w, &at, direction, ratio);
        else if (probe->bounces > 0)
            radiance += tint * w->exitances[*target & ~PROBE_LINK_AT_BACK].xyz * (1 / PI);
        harmonics_add(&sum.ambient, direction, radiance * (4 * PI / PROBE_LINKS));
        sum.backs += *target & PROBE_LINK_AT_BACK ? 1.0F / PROBE_LINKS : 0.0F;
    }
    sampler numbers = sampler_make(probe->seed, lane);
    probe_add_glow(w, probe, &numbers, ratio, 1.0F / PROBE_PREVIEW_PARTS, &sum);
    probe_add_lights(w, probe, probe->seed, lane, PROBE_PREVIEW_PARTS, &sum);
    w->probe_parts[(job - w->jobs) * PROBE_PREVIEW_PARTS + lane] = sum;
}

/* The root of the summed squares of the coefficients' differences, over channels too. */
INLINE float harmonics_distance(const harmonics *a, const harmonics *b)
{
    float sum = 0;
    for (int i = 0; i < SH_COUNT; i++) {
        float3 apart = load3(a->coefficients[i]) - load3(b->coefficients[i]);
        sum += dot3(apart, apart);
    }
    return sqrt(sum);
}

/* Reports 1 if the probe lost its samples. */
KERNEL(review_probes, 1)
{
    __global probe_record *probe = w->probes + job->id;
    probe_light now = parts_sum(w, job, PROBE_PREVIEW_PARTS), before = probe->coarse;
    float change = harmonics_distance(&now.ambient, &before.ambient) +
                   harmonics_distance(&now.punctual, &before.punctual);
    float level = length3(load3(now.ambient.coefficients[0])) + NEGLIGIBLE * w->frame->darkness;
    if (!(job->flags & (JOB_WHOLE | JOB_DROP)) && change <= STALE_SHARE * level &&
        (now.backs > 0.5F) == (before.backs > 0.5F))
        return;
    probe->coarse = probe->mean = now;
    job->found = 1;
}

/* One pass, numbered by the job's `first`. All but the first turn the sphere. */
KERNEL(sample_probes, LANES)
{
    __global const probe_record *probe = w->probes + job->id;
    uint seed = hash_pair(hash_pair(probe->seed, w->frame->seed), job->first), count = probe->sample_count;
    basis turn = {(float3)(1, 0, 0), (float3)(0, 1, 0), (float3)(0, 0, 1)};
    if (job->first > 0) {
        const uint steps = 1 << 20;
        basis around = basis_around(fibonacci_direction(hash(seed) % steps, steps));
        float2 spin = circle_point(unit_float(hash(seed + 1)));
        turn.x = around.x * spin.x + around.y * spin.y, turn.y = around.y * spin.x - around.x * spin.y,
        turn.z = around.z;
    }

    probe_light sum = {0};
    for (uint i = lane; i < count; i += LANES) {
        sampler numbers = sampler_make(seed, i);
        float3 direction = basis_apply(turn, fibonacci_direction(i, count));
        probe_add_glow(w, probe, &numbers, 1, 1 / (float)count, &sum);
        path followed = path_begin(probe_place(probe), probe_ray(probe, direction, FAR_AWAY), probe->bounces);
        while (path_step(w, &followed, &numbers)) {
        }
        harmonics_add(&sum.ambient, direction, followed.radiance * (4 * PI / (float)count));
        sum.backs += followed.met_back ? 1 / (float)count : 0.0F;
    }
    probe_add_lights(w, probe, seed, lane, LANES, &sum);
    w->probe_parts[(job - w->jobs) * LANES + lane] = sum;
}

/* The job's value becomes the probe's relative noise. */
KERNEL(sum_probes, 1)
{
    __global probe_record *probe = w->probes + job->id;
    probe_light pass = parts_sum(w, job, LANES);
    bool is_new = mean_is_new(w, job);
    float weight = batch_weight(w, job->first, 1), spread = 0;
    __global float *mean = (__global float *)&probe->mean;
    for (uint i = 0; i < PROBE_LIGHT_FLOATS; i++)
        mean[i] = (is_new ? 0.0F : mean[i] * (1 - weight)) + ((float *)&pass)[i] * weight;
    if (is_new)
        probe->mean.backs = pass.backs;

    for (int i = 0; i < SH_COUNT; i++) {
        float brightness =
            luminance(load3(pass.ambient.coefficients[i]) + load3(pass.punctual.coefficients[i]));
        probe->imbalance[i] = (is_new ? 0.0F : probe->imbalance[i] * (1 - weight)) +
                              (job->first & 1 ? -brightness : brightness) * weight;
        spread += square(probe->imbalance[i]);
    }
    float level = luminance(load3(probe->mean.ambient.coefficients[0]) +
                            load3(probe->mean.punctual.coefficients[0]) * PUNCTUAL_SHARE);
    job->value = sqrt(spread / SH_COUNT) / (level + w->frame->darkness + 1e-30F);
}

INLINE float3 grids_look_up(const world *w, float3 position, float3 normal)
{
    float point[3] = {position.x, position.y, position.z}, facing[3] = {normal.x, normal.y, normal.z};
    grid_record grid = w->grids[0];
    for (uint i = 1; i < w->frame->grid_count; i++) {
        grid_record other = w->grids[i];
        if (probe_claim_beats(probe_claim_on(&other.lattice, point), probe_claim_on(&grid.lattice, point)))
            grid = other;
    }

    float weights[SH_COUNT];
    sh_irradiance_weights(normal.x, normal.y, normal.z, weights);
    probe_cell cell = probe_cell_at(&grid.lattice, point, facing);
    float3 sum = 0;
    for (int corner = 0; corner < PROBE_CELL_CORNERS; corner++) {
        __global const harmonics *light =
            w->grid_light + grid.first_probe + probe_corner_index(&grid.lattice, &cell, corner);
        float share = probe_corner_weight(&cell, corner);
        for (int i = 0; i < SH_COUNT; i++)
            sum += load3(light->coefficients[i]) * (weights[i] * share);
    }
    return GREATER(sum, (float3)(0)) * probe_gain(&grid.lattice, point);
}

/* Shows the probes' light in place of a texel's own paths. */
KERNEL(look_up_probes, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_sampled(w, texel))
        return;
    float3 normal = normal_unpack(w->texels[texel].normal), sum = 0;
    for (uint i = 0; i < LOOK_UPS_A_TEXEL; i++) {
        float2 spot = (float2)(((float)i + 0.5F) / LOOK_UPS_A_TEXEL, fraction(0.5F + (float)i * GOLDEN_TURN));
        sum += grids_look_up(w, texel_point(w->texels + texel, spot), normal);
    }
    w->shown[texel_cell(w, texel)] = store3(sum / LOOK_UPS_A_TEXEL);
}
