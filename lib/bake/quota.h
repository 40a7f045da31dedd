/* How many samples a block or a probe still needs. This depends on its own samples alone, so neither the
 * order of the work nor its timing can change a bake. */
#pragma once

#include "bake/sheets.h"
#include "scene/items.h"

#define DEFAULT_NOISE 0.02F

typedef struct quota {
    uint32_t exactly; /* paths a texel; 0 to stop on noise */
    float noise[TERM_COUNT], probe_noise;
    uint32_t least[TERM_COUNT]; /* for a full block; one with fewer texels takes as many in all */
    uint32_t most[TERM_COUNT], most_passes;
    float cached_noise;
    uint32_t least_cached, most_cached;
} quota;

quota quota_make(const scene_settings *settings, bool samples_bounce, bool has_soft_lights);

/* The samples up to the block's next chance to stop; 0 if it has enough. */
uint32_t quota_next(const quota *wanted, const block_light *block, uint32_t texel_count, term which);
/* A guess at all that the block's bounce still needs. */
double quota_guess(const quota *wanted, const block_light *block);
bool quota_wants_pass(const quota *wanted, uint32_t passes, float noise);
/* The samples that a group of the cache should take next; 0 if it is done. */
uint32_t quota_next_cached(const quota *wanted, uint32_t done, float noise);
