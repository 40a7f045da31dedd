#include "bake/integrator/stopping_rule.h"

#include "scene/scene_limits.h"

/* Direct light and probes are not filtered, and are cheap, so they get this fraction of the noise. */
#define UNFILTERED_FRACTION 0.25F
/* The irradiance cache gets this fraction, because all the texels of a room share its noise, so that no
 * filter takes it out. */
#define CACHED_FRACTION 0.5F

/* At the default noise, nothing takes more samples than these, however noisy it is. */
#define MOST_DIRECT_SAMPLES 512
#define MOST_BOUNCE_SAMPLES 2048
#define MOST_CACHED_SAMPLES 512
#define MOST_PROBE_PASSES 64
/* An adaptive grid has many probes, and a look-up averages eight of them, so they stop at the noise itself.
 */
#define MOST_ADAPTIVE_PASSES 16

/* With an exact number of paths a texel, a patch takes up to this many times that. There are at least nine
 * texels to a patch, so the cache still costs less than it saves. */
#define MOST_CACHED_A_SAMPLE 4

/* A job of the direct term takes as many samples as the block has so far, but at least the first of these,
 * and at most the second or a round's size. */
#define FIRST_DIRECT_SAMPLES 4U
#define LARGEST_DIRECT_JOB 64U
/* Fewer samples than these could all miss the rim of a penumbra, or a chink of light, and then measure no
 * noise. */
#define LEAST_SOFT_SAMPLES 16
#define LEAST_BOUNCE_SAMPLES 12
#define LEAST_CACHED_SAMPLES 32
/* An exact number of samples scales the first two as it differs from this. */
#define USUAL_CARE_SAMPLES 256
/* Noise is measured between the even passes and the odd ones. */
#define LEAST_PROBE_PASSES 2

/* A block that may hold a thin pool takes this many samples of the direct term, since few of them hit it. */
#define LEAST_THIN_POOL_SAMPLES 256U
/* A block that stops at this many times the noise target has failed to reach it. */
#define FAILED_NOISE_FACTOR 2.0F

/* Raises a limit for a noise below the default. */
static uint32_t limit_scaled(uint32_t limit, float noise)
{
    double ratio = DEFAULT_NOISE / MIN(noise, DEFAULT_NOISE);
    return (uint32_t)fmin(limit * ratio * ratio, LIMIT_SAMPLES);
}

stopping_rule stopping_rule_make(const scene_settings *settings, bool samples_bounce)
{
    float noise = settings->noise > 0 ? settings->noise : DEFAULT_NOISE;
    uint32_t exactly = settings->samples;
    sample_limits direct = {.noise = noise * UNFILTERED_FRACTION,
                            .most = limit_scaled(MOST_DIRECT_SAMPLES, noise)};
    sample_limits bounce = {.noise = noise, .most = limit_scaled(MOST_BOUNCE_SAMPLES, noise)};
    sample_limits probes = {direct.noise, LEAST_PROBE_PASSES, limit_scaled(MOST_PROBE_PASSES, noise)};
    sample_limits adaptive = {noise, LEAST_PROBE_PASSES, limit_scaled(MOST_ADAPTIVE_PASSES, noise)};
    if (exactly) {
        direct.most = (exactly + FIRST_ROUND - 1) / FIRST_ROUND * FIRST_ROUND;
        direct.noise /= sqrtf(MAX((float)exactly / TYPICAL_BOUNCE_SAMPLES, 1));
        bounce.most = exactly;
    }
    float care =
        sqrtf(exactly ? (float)direct.most / USUAL_CARE_SAMPLES : (float)direct.most / MOST_DIRECT_SAMPLES);
    direct.least = (uint32_t)(FIRST_DIRECT_SAMPLES / 2.0F * care);
    bounce.least = (uint32_t)(LEAST_BOUNCE_SAMPLES * care);
    if (!samples_bounce)
        bounce.most = 0;

    float cached_noise = direct.noise / UNFILTERED_FRACTION;
    sample_limits cache = {CACHED_FRACTION * cached_noise, limit_scaled(LEAST_CACHED_SAMPLES, cached_noise),
                           limit_scaled(MOST_CACHED_SAMPLES, cached_noise)};
    if (exactly)
        cache.most = MAX(MOST_CACHED_A_SAMPLE * exactly, cache.least);
    return (stopping_rule){exactly,  {[TERM_DIRECT] = direct, [TERM_BOUNCE] = bounce}, cache, probes,
                           adaptive, (uint32_t)(LEAST_SOFT_SAMPLES * care * care)};
}

/* Returns the samples that are left of the current round. Between rounds, that is none if they are enough. */
static uint32_t round_rest(uint32_t done, bool is_enough)
{
    uint32_t start = round_start(done);
    return is_enough && done == start ? 0 : start + round_size(start) - done;
}

uint32_t stopping_rule_next(const stopping_rule *rule, const film_block *block, uint32_t texel_count,
                            term which)
{
    const sample_limits *limits = &rule->terms[which];
    uint32_t done = block->samples[which];
    if (done >= limits->most)
        return 0;
    bool is_quiet = done > 0 && (uint64_t)done * texel_count >= (uint64_t)limits->least * LANES &&
                    !(block->noise[which] > limits->noise);
    if (which == TERM_DIRECT && block->has_thin_pool)
        is_quiet &= done >= LEAST_THIN_POOL_SAMPLES;
    if (which == TERM_DIRECT)
        return is_quiet ? 0
                        : MIN(CLAMP(done, FIRST_DIRECT_SAMPLES, MIN(round_size(done), LARGEST_DIRECT_JOB)),
                              (limits->most - done + 1) / 2 * 2);
    return rule->exactly ? MIN(round_rest(done, false), rule->exactly - done) : round_rest(done, is_quiet);
}

bool stopping_rule_trusts_direct(const stopping_rule *rule, uint32_t done, uint32_t texel_count,
                                 bool has_soft_light)
{
    return !has_soft_light || (uint64_t)done * texel_count >= (uint64_t)rule->least_soft * LANES;
}

uint32_t stopping_rule_run_length(const stopping_rule *rule, uint32_t done)
{
    uint32_t start = round_start(done), length = round_size(start);
    while (rule->exactly && length > FIRST_ROUND && start + length > rule->exactly &&
           (rule->exactly - start) % length)
        length /= 2;
    return length / 2;
}

uint32_t stopping_rule_next_cached(const stopping_rule *rule, uint32_t done, float noise)
{
    bool is_quiet = done >= rule->cache.least && !(noise > rule->cache.noise);
    return round_rest(done, is_quiet || done >= rule->cache.most);
}

/* A probe may stop only at a power of two, where its even and odd passes are in balance. */
bool stopping_rule_wants_pass(const stopping_rule *rule, uint32_t passes, float noise, bool is_adaptive)
{
    const sample_limits *limits = is_adaptive ? &rule->adaptive_probes : &rule->probes;
    bool may_stop = passes >= limits->least && !(passes & (passes - 1));
    return passes < limits->most && (!may_stop || noise > limits->noise);
}

bool stopping_rule_has_failed(const stopping_rule *rule, const film_block *block)
{
    const sample_limits *limits = &rule->terms[TERM_BOUNCE];
    return !rule->exactly && limits->most && block->samples[TERM_BOUNCE] >= limits->most &&
           isfinite(block->noise[TERM_BOUNCE]) &&
           block->noise[TERM_BOUNCE] > FAILED_NOISE_FACTOR * limits->noise;
}

/* Noise falls with the square root of the samples, and a round is finished once it is begun. */
double stopping_rule_estimate(const sample_limits *limits, uint32_t done, float noise, double typical)
{
    double ratio = noise / limits->noise,
           total = done > 0 && isfinite(noise) ? done * ratio * ratio : typical;
    return fmax(fmin(fmax(total, fmax(limits->least, done + 1)), limits->most) - done, 0);
}
