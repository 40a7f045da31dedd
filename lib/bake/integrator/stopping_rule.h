/* The stopping rule: how many samples a block, a group of the irradiance cache or a probe still needs. That
 * depends on its own samples alone, so neither the order of the work nor its timing can change a bake. */
#pragma once

#include "bake/film/exposure.h"

/* A texel takes about this many paths at the default noise. */
#define TYPICAL_BOUNCE_SAMPLES 64

/* Sampling stops at a relative noise, but not before `least` samples, and at `most` in any case. */
typedef struct sample_limits {
    float noise;
    uint32_t least, most;
} sample_limits;

typedef struct stopping_rule {
    uint32_t exactly; /* paths a texel; 0 to stop on noise */
    sample_limits
        terms[TERM_COUNT]; /* `least` is for a full block: one with fewer texels takes as many in all */
    sample_limits cache;   /* in paths a patch */
    sample_limits probes, adaptive_probes; /* in passes */
    uint32_t least_soft;                   /* the `least` of the direct term where a soft light shines */
} stopping_rule;

stopping_rule stopping_rule_make(const scene_settings *settings, bool samples_bounce);

/* These two return the samples up to the next chance to stop, or 0 if there are enough. */
uint32_t stopping_rule_next(const stopping_rule *rule, const film_block *block, uint32_t texel_count,
                            term which);
/* Whether a block's direct term has enough samples for its measured noise to be believed. */
bool stopping_rule_trusts_direct(const stopping_rule *rule, uint32_t done, uint32_t texel_count,
                                 bool has_soft_light);
/* Returns the longest runs that split a block's current round evenly into two halves. Longer runs are better
 * stratified, so their difference overstates the noise less. */
uint32_t stopping_rule_run_length(const stopping_rule *rule, uint32_t done);
uint32_t stopping_rule_next_cached(const stopping_rule *rule, uint32_t done, float noise);
bool stopping_rule_wants_pass(const stopping_rule *rule, uint32_t passes, float noise, bool is_adaptive);

/* Whether a block has taken all the samples that it may, and is still far from the noise target. */
bool stopping_rule_has_failed(const stopping_rule *rule, const film_block *block);

/* Estimates the samples that are still needed after `done` of them, which measured this noise. */
double stopping_rule_estimate(const sample_limits *limits, uint32_t done, float noise, double typical);
