/* Makes and runs the jobs of the bounce term, and takes their results into the film. */
#pragma once

#include "bake/integrator/irradiance_cache.h"

/* One style's bounce term, and what its paths read. */
typedef struct bounce_term {
    film *film;
    const source_set *sources;
    irradiance_cache *cache;
} bounce_term;

batch *bounce_batch_begin(const bounce_term *bounce);
/* Adds what a block needs next: a replay of its witness, a new measure of its noise, or a round of paths. */
void bounce_batch_add(const bounce_term *bounce, batch *work, uint32_t block);
/* Adds one path for each texel of a block, as a pass of the running average. */
void bounce_batch_add_pass(const bounce_term *bounce, batch *work, uint32_t block, uint32_t pass);
void bounce_batch_run(const bounce_term *bounce, batch *work);

/* For a job that has not missed the cache. */
void bounce_job_take(const bounce_term *bounce, const bounce_job *job);
