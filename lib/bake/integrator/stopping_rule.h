/* The stopping rule: how many samples a block, a group of the irradiance cache or a probe still needs. That
 * depends on its own samples alone, so neither the order of the work nor its timing can change a bake. */
#pragma once

#include "bake/film/exposure.h"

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
    sample_limits probes;  /* in passes */
} stopping_rule;

stopping_rule stopping_rule_make(const scene_settings *settings, bool samples_bounce, bool has_soft_lights);

/* These two return the samples up to the next chance to stop, or 0 if there are enough. */
uint32_t stopping_rule_next(const stopping_rule *rule, const film_block *block, uint32_t texel_count,
                            term which);
uint32_t stopping_rule_next_cached(const stopping_rule *rule, uint32_t done, float noise);
bool stopping_rule_wants_pass(const stopping_rule *rule, uint32_t passes, float noise);

/* Whether a style's bounce term is so dim in a block that it takes no paths at all. */
bool stopping_rule_keeps_preview(const stopping_rule *rule, const film_block *block, float discard_threshold);
/* Estimates all the paths a texel that the block's bounce term still needs. */
double stopping_rule_estimate(const stopping_rule *rule, const film_block *block);
