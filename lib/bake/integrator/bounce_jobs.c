#include "bake/integrator/bounce_jobs.h"

#include "bake/integrator/replay.h"

/* From so many paths a texel on, a block's direction map does as well as a guide that is not vital, for less.
 */
#define GUIDED_SAMPLES 128

batch *bounce_batch_begin(const bounce_term *bounce)
{
    irradiance_cache_send(bounce->cache);
    return batch_begin(bounce->cache->dispatch, film_workspace(bounce->film), KERNEL_SAMPLE_BOUNCE);
}

/* Whether a texel itself samples any source. */
static bool has_next_event(const source_constants *sources)
{
    return sources->light_count > sources->sun_count || sources->has_emitters ||
           sources->environment.first_pixel;
}

static void job_add(const bounce_term *bounce, batch *work, uint32_t block, film_round round, bounce_job job)
{
    job.block = block;
    job.first_sample = round.first_sample, job.sample_count = round.sample_count;
    job.run_length = round.run_length, job.resting_count = round.resting_count;
    job.has_next_event = has_next_event(&bounce->sources->constants);
    job.takes_any_guide = round.first_sample < GUIDED_SAMPLES;
    job.texel_count = device_scene_block(bounce->cache->scene, block)->texel_count;
    uint32_t paths = (job.texel_count - job.resting_count) * job.sample_count +
                     job.resting_count * (job.sample_count / RESTING_DIVISOR);
    job.first_path = batch_number_paths(work, paths);
    /* Planning and measuring a round cost about as much as one path from each texel. */
    batch_add(work, paths + job.texel_count, &job, sizeof job);
}

static film_round round_next(const bounce_term *bounce, uint32_t block)
{
    const stopping_rule *rule = bounce->cache->rule;
    const film_block *state = film_block_at(bounce->film, block);
    uint32_t done = state->samples[TERM_BOUNCE],
             texel_count = device_scene_block(bounce->cache->scene, block)->texel_count;
    bool is_adaptive = !rule->exactly && done > 0 && done == round_start(done);
    /* The device counts all its earlier paths until a round has brought it the discount. */
    if (is_adaptive && state->is_unmeasured && state->discount == 0)
        return (film_round){.first_sample = done};
    return (film_round){.first_sample = done,
                        .sample_count = (uint16_t)stopping_rule_next(rule, state, texel_count, TERM_BOUNCE),
                        .run_length = (uint8_t)stopping_rule_run_length(rule, done),
                        .resting_count = is_adaptive ? state->resting_count : 0};
}

void bounce_batch_add(const bounce_term *bounce, batch *work, uint32_t block)
{
    const sample_limits *limits = &bounce->cache->rule->terms[TERM_BOUNCE];
    const film_block *state = film_block_at(bounce->film, block);
    uint32_t done = state->samples[TERM_BOUNCE];
    film_round round = state->is_doubted ? state->witness : round_next(bounce, block);
    bounce_job job = {.starts_mean = done == 0,
                      .learnt_samples = MIN(state->learnt_samples, done),
                      .sequence = state->sequence,
                      .discount = state->discount,
                      .total_samples = done + round.sample_count,
                      .target_noise = limits->noise};
    if (state->is_doubted)
        replay_prepare(bounce->cache->rule, state, &job);
    job_add(bounce, work, block, round, job);
}

void bounce_batch_add_pass(const bounce_term *bounce, batch *work, uint32_t block, uint32_t pass)
{
    job_add(bounce, work, block,
            (film_round){.first_sample = pass, .sample_count = 1, .run_length = FIRST_ROUND / 2},
            (bounce_job){.starts_mean = !film_block_at(bounce->film, block)->is_averaged});
}

void bounce_batch_run(const bounce_term *bounce, batch *work)
{
    bool replays = false;
    EACH_JOB (bounce_job, job, work)
        replays |= job->is_replay;
    if (film_has_extras(bounce->film))
        workspace_reserve(work->space, BUFFER_PATH_EXTRAS, work->items);
    kernel_name kernels[] = {
        KERNEL_PLAN_BOUNCE,
        has_next_event(&bounce->sources->constants) ? KERNEL_SAMPLE_NEXT_EVENT : NO_KERNEL,
        KERNEL_SAMPLE_BOUNCE,
        KERNEL_ADD_BOUNCE,
        replays ? KERNEL_CORRECT_BOUNCE : NO_KERNEL,
        device_scene_averages(bounce->cache->scene) ? NO_KERNEL : KERNEL_MEASURE_BOUNCE,
    };
    batch_run_each(work, kernels, COUNT_OF(kernels));
}

void bounce_job_take(const bounce_term *bounce, const bounce_job *job)
{
    film_note_paths(bounce->film, job->block, job->learnt_samples + (job->is_replay ? 0 : job->sample_count),
                    job->result.resting_count, job->result.is_unexplained);
    if (job->is_replay)
        replay_take(bounce->cache->rule, bounce->film, job);
    else if (job->sample_count)
        film_add_round(bounce->film, job->block,
                       (film_round){job->first_sample, (uint16_t)job->sample_count, (uint8_t)job->run_length,
                                    (uint8_t)job->resting_count},
                       job->result.noise, job->result.half_noise);
    else
        film_set_noise(bounce->film, job->block, TERM_BOUNCE, job->result.noise);
}
