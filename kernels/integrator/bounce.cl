/* The bounce term, which is all of a texel's light but the direct term: emitters, the environment, far lamps
 * and every reflection. These kernels trace one round of its paths into `paths`. */

/* This is odd, so each sequence of a block has another seed. */
#define SEQUENCE_STRIDE 0x9e3779b9U

/* Returns a texel's index along the Morton curve of its block, in which every aligned run of indices is a
 * compact rectangle. */
INLINE uint lane_morton(uint lane)
{
    uint x = lane % BLOCK_SIDE, y = lane / BLOCK_SIDE;
    return (x & 1) | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2 | (x & 4) << 2 | (y & 4) << 3;
}

INLINE __global const block_history *job_history(const kernel_globals *kg, __global const bounce_job *job)
{
    return kg->histories + kg->film_slots[job->block];
}

/* Lists a block's texels for a round, with those that rest last, and brings its direction map up to date. A
 * replay keeps both as they were.
 *
 * Reads: statuses, film_slots.
 * Writes: histories. */
KERNEL_WHERE(plan_bounce, bounce_job, 1, !job->is_replay && job->sample_count)
{
    __global block_history *history = kg->write.histories + kg->film_slots[job->block];
    uint busy = 0, resting = job->texel_count;
    for (uint own = 0; own < LANES; own++) {
        if (texel_is_sampled(kg, job->block * LANES + own))
            history->order[job->resting_count && history->rests[own] ? --resting : busy++] = (uchar)own;
        else
            history->path_counts[own] = 0, history->squares[own] = 0;
        if (job->discount > 0)
            history->path_counts[own] -= (uint)(job->discount * (float)history->path_counts[own]);
    }
    direction_map_rebuild(&history->map, job->learnt_samples);
}

/* Where a path of the bounce term starts. */
typedef struct texel_start {
    uint texel;
    surface_point at;
    guide_list guides;
    sampler rng;
    float2 direction_random;
} texel_start;

/* A texel takes the guides of the first of its patches that has any. */
INLINE guide_list texel_guides(const kernel_globals *kg, uint texel, bool takes_any)
{
    guide_list guides = guides_none();
    for (uint i = 0; i < BINDING_SIZE && scene_has_guides(kg) && !guides_any(&guides); i++)
        guides = patch_guides(kg, kg->bindings[texel].patches[i], takes_any);
    return guides;
}

/* In each round, the texels of a block share one Sobol sequence, so that the errors of neighbours cancel in
 * the denoiser. */
INLINE texel_start texel_start_make(const kernel_globals *kg, __global const bounce_job *job, uint number)
{
    uint place = number - job->first_path, count = job->sample_count, rank = 0;
    uint busy = job->texel_count - job->resting_count;
    if (place >= busy * count)
        place -= busy * count, count /= RESTING_DIVISOR, rank = busy;
    uint own = job_history(kg, job)->order[rank + place / count], round = round_start(job->first_sample);

    texel_start start;
    start.texel = job->block * LANES + own;
    start.at = texel_point(kg, start.texel);
    if (patches_guide_lamps(kg) && kg->bindings[start.texel].patches[0] != NO_PATCH)
        point_take_guided_lamp(kg, &start.at, kg->bindings[start.texel].patches[0]);
    start.guides = texel_guides(kg, start.texel, job->takes_any_guide);
    start.rng =
        sampler_make(hash_pair(block_seed(kg, job->block) + job->sequence * SEQUENCE_STRIDE, ~round),
                     lane_morton(own) * round_size(round) + job->first_sample - round + place % count);
    start.direction_random = sampler_next(&start.rng);
    /* The shade in a narrow crease must not stand for the whole texel. */
    if (kg->statuses[start.texel].has_relief)
        start.at.position = texel_jitter(kg->texels + start.texel, sampler_next(&start.rng));
    return start;
}

typedef struct estimate {
    float3 irradiance;
    float3 moment; /* the sum of directions, each times its luminance */
} estimate;

INLINE void estimate_add(estimate *sum, float3 direction, float3 irradiance)
{
    sum->irradiance += irradiance;
    sum->moment += direction * luminance(irradiance);
}

/* Runs next-event estimation at the texel itself, for far lamps, emitters, the environment and virtual point
 * lights. */
INLINE estimate texel_next_event(kernel_globals *kg, const surface_point *at, const guide_list *guides,
                                 sampler *rng)
{
    estimate sum = {(float3)(0), (float3)(0)};
    if (kg->sources->has_far_lamps) {
        light_sample sample = far_lamps_sample(kg, at, sampler_next(rng));
        estimate_add(&sum, sample.direction, light_sample_irradiance(&sample, at));
    }
    for (uint kind = 0; kind < EMISSION_KINDS; kind++) {
        if (emission_is_sampled(kg, kind)) {
            light_sample sample = guided_emission_sample(kg, kind, at, guides, sampler_next(rng), 1);
            light_sample_trace_shadow(kg, &sample, at);
            estimate_add(&sum, sample.direction, light_sample_irradiance(&sample, at));
        }
    }
    for (uint kind = 0; kind < VPL_KINDS && kg->scene->bounces > 0; kind++) {
        if (vpl_has_sources(kg, kind)) {
            float2 origin = sampler_next(rng), direction = sampler_next(rng);
            light_sample sample =
                vpl_sample(kg, at, kind, origin, direction, sampler_extra(rng, DECIDE_PASS_THROUGH));
            estimate_add(&sum, sample.direction, light_sample_irradiance(&sample, at));
        }
    }
    return sum;
}

/* Begins each path's record with the next-event estimation at its texel. This has a kernel of its own so that
 * paths under way need not wait for these rays.
 *
 * Reads: texels, statuses, bindings, film, film_slots, histories, patch_lights, guiding, guide_choices,
 * guides.
 * Writes: paths, path_extras. */
KERNEL_POOLED(sample_next_event, bounce_job)
{
    for (uint number; pool_draw(kg, pool, &number);) {
        texel_start start = texel_start_make(kg, jobs + kg->job_index, number);
        kg->ray_count = 0;
        estimate found = texel_next_event(kg, &start.at, &start.guides, &start.rng);
        kg->write.paths[number].irradiance = store3(found.irradiance);
        kg->write.paths[number].rays = kg->ray_count;
        if (kg->film->has_extras)
            kg->write.path_extras[number].moment = store3(found.moment);
    }
}

/* Begins a path, and notes its first direction in its record. */
INLINE void texel_path_begin(kernel_globals *kg, __global const bounce_job *job, uint number, path *p,
                             sampler *rng)
{
    texel_start start = texel_start_make(kg, job, number);
    first_direction first = first_direction_sample(
        &job_history(kg, job)->map, job_history(kg, job)->map.share, &start.at, start.direction_random);
    /* Next-event estimation has taken the next dimensions of the texel's own sampler. */
    const sampler own = {~start.rng.seed, start.rng.reversed_index, 0};
    *rng = own;
    path_begin(kg, p, &start.at, ray_make(start.at.position, first.direction, FAR_AWAY, start.at.lod),
               kg->scene->bounces, 1, &start.guides, rng);
    p->reads_cache = kg->scene->uses_cache, p->takes_any_guide = job->takes_any_guide;

    __global path_record *record = kg->write.paths + number;
    record->first = first_direction_note(&first);
    kg->ray_count = job->has_next_event ? record->rays : 0;
    if (kg->film->has_extras)
        kg->write.path_extras[number].first_direction =
            normal_pack(point_keep_outside(&start.at, first.direction));
}

INLINE void texel_path_end(const kernel_globals *kg, __global const bounce_job *job, uint number,
                           const path *p)
{
    __global path_record *record = kg->write.paths + number;
    estimate found = {job->has_next_event ? load3(record->irradiance) : (float3)(0), (float3)(0)};
    float3 along_first = (p->radiance - p->guided_radiance) * (PI * record->first.weight), direction = 0;
    if (kg->film->has_extras) {
        direction = normal_unpack(kg->path_extras[number].first_direction);
        found.moment = job->has_next_event ? load3(kg->path_extras[number].moment) : (float3)(0);
    }
    estimate_add(&found, direction, along_first);
    estimate_add(&found, p->guided_direction, p->guided_radiance * PI);
    if (!(sum3(found.irradiance) < LARGEST_SAMPLE))
        found.irradiance = found.moment = 0;
    record->irradiance = store3(found.irradiance), record->rays = kg->ray_count;
    record->along_first = luminance(along_first);
    if (kg->film->has_extras) {
        kg->write.path_extras[number].moment = store3(found.moment);
        kg->write.path_extras[number].openness = p->first_distance > kg->scene->ao_distance;
    }
}

/* Traces the paths of the bounce term. If one lacks the irradiance cache of a group, its job reports such a
 * group, and the rest of that job's paths are left out.
 *
 * Reads: texels, statuses, patches, link_summaries, bindings, film, film_slots, histories, patch_lights,
 * guiding, guide_choices, guides, cache, cached_groups.
 * Writes: paths, path_extras. */
KERNEL_POOLED(sample_bounce, bounce_job)
{
    path p;
    sampler rng;
    uint number;
    bool is_under_way = false;
    for (;;) {
        if (!is_under_way) {
            while (pool_draw(kg, pool, &number) && jobs[kg->job_index].result.missed_group) {
            }
            is_under_way = !pool->is_empty;
            if (is_under_way)
                texel_path_begin(kg, jobs + kg->job_index, number, &p, &rng);
        }
        if (!pool_is_busy(pool))
            return;
        if (is_under_way && !(is_under_way = path_step(kg, &p, &rng))) {
            if (p.missed_group)
                atomic_max(&jobs[kg->job_index].result.missed_group, p.missed_group);
            texel_path_end(kg, jobs + kg->job_index, number, &p);
        }
    }
}
