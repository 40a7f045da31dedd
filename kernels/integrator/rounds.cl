/* Sums a round's paths for each texel of a block, in a fixed order, and adds them to the film. */

/* The paths that one texel has taken in a round. */
typedef struct texel_round {
    uint texel, cell;
    uint first_path, count;
    uint first_sample, run_length; /* as in sample_sign() */
} texel_round;

/* `rank` is a place in the order of the block's texels. */
INLINE texel_round texel_round_at(const kernel_globals *kg, __global const bounce_job *job, uint rank)
{
    uint busy = min(rank, job->texel_count - job->resting_count);
    uint divisor = rank < job->texel_count - job->resting_count ? 1 : RESTING_DIVISOR;
    uint texel = job->block * LANES + job_history(kg, job)->order[rank];
    texel_round round = {
        texel,
        texel_cell(kg, texel),
        job->first_path + busy * job->sample_count + (rank - busy) * (job->sample_count / RESTING_DIVISOR),
        job->sample_count / divisor,
        job->first_sample,
        job->run_length / divisor,
    };
    return round;
}

/* Returns the mean of those paths, in the four channels of the film, and counts their rays. */
INLINE float4 texel_round_mean(kernel_globals *kg, const texel_round *round)
{
    return paths_mean(kg, round->first_path, round->count, round->first_sample, round->run_length);
}

INLINE float texel_round_square(const kernel_globals *kg, const texel_round *round)
{
    float sum = 0;
    for (uint number = round->first_path; number < round->first_path + round->count; number++)
        sum += square(lesser(luminance(load3(kg->paths[number].irradiance)), LARGEST_SQUARED));
    return sum / (float)round->count;
}

INLINE void texel_round_teach(const kernel_globals *kg, const texel_round *round)
{
    float own_light =
        luminance(load3(kg->first_previews[round->cell])) + texel_noise_floor(kg, round->texel) + TINY;
    for (uint number = round->first_path; number < round->first_path + round->count; number++)
        direction_map_record(kg, kg->paths[number].first, kg->paths[number].along_first / own_light);
}

/* Returns the mean moment of those paths, and the openness. Only BSDF samples measure that, since weights
 * would make it noisy; without any, it stays as it is. */
INLINE float4 texel_round_extras(const kernel_globals *kg, const texel_round *round)
{
    float4 sum = 0;
    float bsdf_samples = 0;
    for (uint number = round->first_path; number < round->first_path + round->count; number++) {
        float counts = kg->paths[number].first.is_bsdf_sample;
        sum += (float4)(load3(kg->path_extras[number].moment), kg->path_extras[number].openness * counts);
        bsdf_samples += counts;
    }
    return (float4)(sum.xyz / (float)round->count,
                    bsdf_samples > 0 ? sum.w / bsdf_samples : kg->extras[round->texel].openness);
}

INLINE float4 bounce_extras_read(const kernel_globals *kg, uint texel)
{
    return (float4)(load3(kg->extras[texel].bounce_moment), kg->extras[texel].openness);
}

INLINE void bounce_extras_write(const kernel_globals *kg, uint texel, float4 mean, float4 witness)
{
    kg->write.extras[texel].bounce_moment = store3(mean.xyz), kg->write.extras[texel].openness = mean.w;
    vstore4(witness, 0, kg->write.extras[texel].witness);
}

/* Adds a round to a block's bounce term and to its direction map, and keeps it as the block's witness.
 *
 * Reads: statuses, patches, link_summaries, bindings, paths, path_extras, film, film_slots,
 * first_previews, patch_lights.
 * Writes: extras, bounce, witnesses, histories. */
KERNEL_WHERE(add_bounce, bounce_job, GROUP_SIZE,
             !job->is_replay && job->sample_count && !job->result.missed_group)
{
    __global block_history *history = kg->write.histories + kg->film_slots[job->block];
    direction_map_begin(kg, lane);
    for (uint rank = lane; rank < job->texel_count; rank += GROUP_SIZE) {
        texel_round round = texel_round_at(kg, job, rank);
        __global word *count = history->path_counts + round.texel % LANES;
        uint earlier = job->starts_mean ? 0 : *count;
        float weight = batch_weight(kg, earlier, round.count);
        float4 mean = texel_round_mean(kg, &round);
        float4 before = job->starts_mean ? (float4)(0) : kg->bounce[round.cell];
        kg->write.bounce[round.cell] = before + (mean - before) * weight;
        kg->write.witnesses[round.cell] = mean;
        *count = earlier + round.count;
        __global float *squares = history->squares + round.texel % LANES;
        *squares =
            (job->starts_mean ? 0.0F : *squares * (1 - weight)) + texel_round_square(kg, &round) * weight;
        texel_round_teach(kg, &round);
        if (kg->film->has_extras) {
            mean = texel_round_extras(kg, &round);
            before = job->starts_mean ? (float4)(0) : bounce_extras_read(kg, round.texel);
            bounce_extras_write(kg, round.texel, before + (mean - before) * weight, mean);
        }
    }
    direction_map_commit(kg, &history->map, lane, job->learnt_samples);
}
