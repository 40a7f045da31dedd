#include "bake/integrator/replay.h"

/* A witness must hold at least one in this many of its block's samples, or it could miss too much. */
#define SMALLEST_WITNESS 16
/* A correction may raise a block's noise by this factor, or by about the second figure, or to the last
 * fraction of the target. */
#define CORRECTED_NOISE_FACTOR 1.2F
#define HARMLESS_NOISE 0.003F
#define CORRECTED_TARGET_FRACTION 0.8F
/* A noisier correction is worth as many samples as would have that noise. The noise is known only roughly, so
 * the block keeps this fraction of those. It keeps none if that is under the second fraction of what it had.
 */
#define TRUSTED_WORTH 0.8F
#define LEAST_WORTH 0.125F
/* However noisy a block is, its tolerance is at most this many times STALE_FRACTION. */
#define MOST_TOLERANCE_FACTOR 8.0F
/* A replay's tolerance is half the noise, but at most this many times the preview's. */
#define REPLAY_TOLERANCE_FACTOR 1.7F
/* The paths that an edit touches differ at random too, which makes a change look larger than it is. The
 * halves of the round measure that, and this fraction of it is taken off. */
#define NOISE_ALLOWANCE 0.5F
/* A sentinel is surprised if its light changes by this fraction of the mean of the old and the new, which is
 * a rise of a half or a fall of a third. */
#define SURPRISING_CHANGE 0.4F
/* Rare bright paths may carry a change that the witness has none of, but that the preview's rays have met. A
 * block is lost once the preview has seen this much more than the witness, over any number of edits. The
 * preview may overstate a change by the factor that follows. */
#define UNWITNESSED_CHANGE 0.04F
#define PREVIEW_ERROR_FACTOR 1.4F

bool replay_is_possible(const film_block *block)
{
    return block->witness.sample_count > 0 &&
           (uint32_t)block->witness.sample_count * SMALLEST_WITNESS >= block->samples[TERM_BOUNCE];
}

/* A block that has stopped at its limit with more noise than was asked for can hide a larger change. */
float doubt_tolerance(const stopping_rule *rule, const film_block *block)
{
    const sample_limits *limits = &rule->terms[TERM_BOUNCE];
    bool is_at_limit = !rule->exactly && !block->is_unmeasured && block->samples[TERM_BOUNCE] >= limits->most;
    return STALE_FRACTION *
           (is_at_limit ? CLAMP(block->noise[TERM_BOUNCE] / limits->noise, 1, MOST_TOLERANCE_FACTOR) : 1);
}

/* A replay's measure includes the noise of the paths that have changed, so it is allowed more than the
 * preview's. */
void replay_prepare(const stopping_rule *rule, const film_block *block, bounce_job *job)
{
    float noise = rule->exactly ? block->witnessed_noise : rule->terms[TERM_BOUNCE].noise;
    job->is_replay = true, job->total_samples = block->samples[TERM_BOUNCE];
    job->tolerance =
        doubt_tolerance(rule, block) * CLAMP(noise / 2 / STALE_FRACTION, 1, REPLAY_TOLERANCE_FACTOR);
    job->is_near_edit = block->is_near_edit, job->noise_allowance = block->is_near_edit ? 0 : NOISE_ALLOWANCE;
}

/* Returns the part of the change that the preview has seen which the witness has not, by channel. */
static vec3 change_unwitnessed(const film_block *block, const bounce_job *job)
{
    vec3 rest;
    for (int i = 0; i < 3; i++) {
        float seen = block->drift.axis[i],
              witnessed = seen < 0 ? -job->result.change.axis[i] : job->result.change.axis[i];
        rest.axis[i] =
            copysignf(CLAMP(fabsf(seen) - MAX(witnessed, 0) * PREVIEW_ERROR_FACTOR, 0, fabsf(seen)), seen);
    }
    return rest;
}

/* Returns the samples that a block is still worth after its replay. */
static uint32_t samples_worth(const stopping_rule *rule, const film_block *block, const bounce_job *job,
                              vec3 unwitnessed)
{
    if (job->result.is_unwitnessed || vec3_sum_of_sizes(unwitnessed) > UNWITNESSED_CHANGE)
        return 0;
    float allowed = MAX(hypotf(CORRECTED_NOISE_FACTOR * block->witnessed_noise, HARMLESS_NOISE),
                        rule->exactly ? 0 : CORRECTED_TARGET_FRACTION * rule->terms[TERM_BOUNCE].noise);
    if (!job->result.is_corrected || job->result.half_noise <= allowed)
        return job->total_samples;
    float ratio = block->witnessed_noise / job->result.half_noise, worth = TRUSTED_WORTH * ratio * ratio;
    return worth >= LEAST_WORTH ? round_start((uint32_t)(worth * (float)job->total_samples)) : 0;
}

void replay_take(const stopping_rule *rule, film *light, const bounce_job *job)
{
    const film_block *block = film_block_at(light, job->block);
    if (block->is_sentinel && vec3_sum_of_sizes(job->result.change) > SURPRISING_CHANGE)
        id_queue_push(film_events(light, FILM_SURPRISED), job->block);
    /* A witness that is all of a block's samples has been traced anew. */
    if (job->sample_count == job->total_samples) {
        film_end_doubt(light, job->block, job->result.noise, job->result.is_corrected, (vec3){0});
        return;
    }
    vec3 rest = change_unwitnessed(block, job);
    uint32_t kept = samples_worth(rule, block, job, rest);
    /* A block that keeps all its samples stays finished. The next correction replaces this one's noise, which
     * more paths would make a lasting one. */
    film_end_doubt(light, job->block, block->is_unmeasured ? job->result.noise : block->noise[TERM_BOUNCE],
                   job->result.is_corrected, job->result.is_corrected ? rest : block->drift);
    if (!kept)
        film_drop_samples(light, job->block, TERM_BOUNCE);
    else if (kept < job->total_samples)
        film_discount_samples(light, job->block, kept);
}
