#include "bake/quota.h"

#include "scene/scene_limits.h"

/* Shadows and probes are not filtered, and are cheap, so they get this share of the noise. */
#define UNFILTERED_SHARE 0.25F
/* The cache's noise is shared by all the texels of a room, so no filter takes it out. */
#define CACHED_SHARE 0.5F

/* At the default noise. Nothing is sampled further, however noisy it is. */
#define MOST_DIRECT_SAMPLES 256
#define MOST_BOUNCE_SAMPLES 1024
#define MOST_CACHED_SAMPLES 512
#define MOST_PROBE_PASSES 64

/* With a given number of samples. There are at least nine texels to a patch, so the cache costs less than it
 * saves. */
#define MOST_CACHED_A_SAMPLE 4

#define FIRST_DIRECT_SAMPLES 4U
/* Too few samples can all miss the rim of a penumbra, or a chink of light, and then measure no noise. */
#define LEAST_SOFT_SAMPLES 16
#define LEAST_BOUNCE_SAMPLES 12
#define LEAST_CACHED_SAMPLES 32
#define LARGEST_DIRECT_JOB 16U
#define TYPICAL_BOUNCE_SAMPLES 64

static uint32_t limit_scaled(uint32_t limit, float noise)
{
    double ratio = DEFAULT_NOISE / MIN(noise, DEFAULT_NOISE);
    return (uint32_t)fmin(limit * ratio * ratio, LIMIT_SAMPLES);
}

quota quota_make(const scene_settings *settings, bool samples_bounce, bool has_soft_lights)
{
    float noise = settings->noise > 0 ? settings->noise : DEFAULT_NOISE;
    quota wanted = {
        .exactly = settings->samples,
        .noise = {[TERM_DIRECT] = noise * UNFILTERED_SHARE, [TERM_BOUNCE] = noise},
        .probe_noise = noise * UNFILTERED_SHARE,
        .most = {[TERM_DIRECT] = limit_scaled(MOST_DIRECT_SAMPLES, noise),
                 [TERM_BOUNCE] = limit_scaled(MOST_BOUNCE_SAMPLES, noise)},
        .most_passes = limit_scaled(MOST_PROBE_PASSES, noise),
    };
    if (wanted.exactly) {
        wanted.most[TERM_DIRECT] = MAX(wanted.exactly, LARGEST_DIRECT_JOB);
        wanted.most[TERM_BOUNCE] = wanted.exactly;
        wanted.noise[TERM_DIRECT] /= sqrtf(MAX((float)wanted.exactly / TYPICAL_BOUNCE_SAMPLES, 1));
    }
    float care = sqrtf((float)wanted.most[TERM_DIRECT] / MOST_DIRECT_SAMPLES);
    wanted.least[TERM_DIRECT] =
        (uint32_t)(has_soft_lights ? LEAST_SOFT_SAMPLES * care * care : FIRST_DIRECT_SAMPLES / 2.0F * care);
    wanted.least[TERM_BOUNCE] = (uint32_t)(LEAST_BOUNCE_SAMPLES * care);
    float cached_noise = wanted.noise[TERM_DIRECT] / UNFILTERED_SHARE;
    wanted.cached_noise = CACHED_SHARE * cached_noise;
    wanted.least_cached = limit_scaled(LEAST_CACHED_SAMPLES, cached_noise);
    wanted.most_cached = wanted.exactly ? MAX(MOST_CACHED_A_SAMPLE * wanted.exactly, wanted.least_cached)
                                        : limit_scaled(MOST_CACHED_SAMPLES, cached_noise);
    if (!samples_bounce)
        wanted.most[TERM_BOUNCE] = 0;
    return wanted;
}

/* To the end of the round that sample number `done` lies in; 0 between rounds, if the samples are enough. */
static uint32_t round_rest(uint32_t done, bool is_enough)
{
    uint32_t start = round_start(done);
    return is_enough && done == start ? 0 : start + round_size(start) - done;
}

uint32_t quota_next(const quota *wanted, const block_light *block, uint32_t texel_count, term which)
{
    uint32_t done = block->samples[which];
    if (done >= wanted->most[which])
        return 0;
    bool is_quiet = done > 0 && (uint64_t)done * texel_count >= (uint64_t)wanted->least[which] * LANES &&
                    !(block->noise[which] > wanted->noise[which]);
    if (which == TERM_DIRECT)
        return is_quiet ? 0 : CLAMP(done, FIRST_DIRECT_SAMPLES, LARGEST_DIRECT_JOB);
    return wanted->exactly ? MIN(round_rest(done, false), wanted->exactly - done)
                           : round_rest(done, is_quiet);
}

uint32_t quota_next_cached(const quota *wanted, uint32_t done, float noise)
{
    bool is_quiet = done >= wanted->least_cached && !(noise > wanted->cached_noise);
    return round_rest(done, is_quiet || done >= wanted->most_cached);
}

double quota_guess(const quota *wanted, const block_light *block)
{
    double done = block->samples[TERM_BOUNCE], ratio = block->noise[TERM_BOUNCE] / wanted->noise[TERM_BOUNCE];
    double total = wanted->exactly ? wanted->exactly
                   : done > 0      ? done * ratio * ratio
                                   : TYPICAL_BOUNCE_SAMPLES;
    return fmax(fmin(total, wanted->most[TERM_BOUNCE]) - done, quota_next(wanted, block, LANES, TERM_BOUNCE));
}

/* The noise is measured between even and odd passes, and trusted at each power of two. */
bool quota_wants_pass(const quota *wanted, uint32_t passes, float noise)
{
    bool may_stop = passes >= 2 && !(passes & (passes - 1));
    return passes < wanted->most_passes && (!may_stop || noise > wanted->probe_noise);
}
