/* The irradiance cache of one style, on which paths end. A group's part of it is sampled only once a path has
 * missed it, so a shard or an edit pays for what its texels can see. It depends on the scene alone, and a job
 * that missed it is repeated, so the order of the work cannot change the result. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/integrator/stopping_rule.h"

typedef struct cached_group {
    uint32_t samples;
    float noise;
    bool is_unexplained; /* it holds far more light than its preview */
} cached_group;

typedef struct irradiance_cache {
    dispatcher *dispatch;
    const device_scene *scene;
    const stopping_rule *rule;
    workspace *space;
    ARRAY(cached_group) groups;
    index_array is_ready; /* by group: whether paths may read it */
    bool is_sent;
    id_queue waiting;
} irradiance_cache;

/* Makes room for the scene's groups. */
void irradiance_cache_follow(irradiance_cache *cache);
void irradiance_cache_free(irradiance_cache *cache);

void irradiance_cache_drop(irradiance_cache *cache, uint32_t group);
void irradiance_cache_drop_all(irradiance_cache *cache);
/* Every group keeps its samples, but must take more before it is read again. */
void irradiance_cache_forget_noise(irradiance_cache *cache);
/* After a change of the stopping rule. */
void irradiance_cache_recheck(irradiance_cache *cache);

/* Queues a group that a path has missed. */
void irradiance_cache_request(irradiance_cache *cache, uint32_t group);
/* Adds samples to one batch of the groups that wait, and returns how many. */
double irradiance_cache_sample(irradiance_cache *cache);
/* Tells the device which groups are ready, before paths read them. */
void irradiance_cache_send(irradiance_cache *cache);
