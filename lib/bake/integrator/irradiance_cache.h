/* The irradiance cache of one style, on which paths end. A group's part of it is sampled only once a path has
 * missed it, so a shard or an edit pays for what its texels can see. It depends on the scene alone, and a job
 * that missed it is repeated, so the order of the work cannot change the result. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/integrator/stopping_rule.h"

typedef struct cached_group {
    patch_set kept;           /* the patches that keep earlier samples while the others are sampled again */
    uint32_t samples;         /* of each of the others */
    vec3 drift;               /* the mean relative change that earlier reviews have seen in those others */
    bool reaches_limit;       /* its light does not die out before the limit of bounces */
    uint32_t earlier_samples; /* that it had when it was dropped, and will likely need again */
    float noise;
    bool waits_for_miss; /* it is seldom needed, so not even a GPU samples it before a path has missed it */
    bool was_missed;     /* since it was last dropped */
    bool is_resampled;   /* an edit has dropped its samples, so it need not stop where a cold bake would */
    bool is_unexplained; /* it holds far more light than its preview */
} cached_group;

typedef struct irradiance_cache {
    dispatcher *dispatch;
    const device_scene *scene;
    const stopping_rule *rule;
    workspace *space;
    ARRAY(cached_group) groups;
    index_array states; /* by group: a CACHE_ state */
    bool is_sent;
    bool has_unrequested; /* a group may have lost its samples since a GPU last queued all such */
    id_queue waiting;
} irradiance_cache;

/* Makes room for the scene's groups. */
void irradiance_cache_follow(irradiance_cache *cache);
void irradiance_cache_free(irradiance_cache *cache);

bool irradiance_cache_has_samples(const irradiance_cache *cache, uint32_t group);
void irradiance_cache_drop(irradiance_cache *cache, uint32_t group);
/* Only some patches lose their samples, and the group's drift becomes `drift`. */
void irradiance_cache_drop_patches(irradiance_cache *cache, uint32_t group, patch_set stale, vec3 drift);
void irradiance_cache_drop_unexplained(irradiance_cache *cache);
void irradiance_cache_drop_all(irradiance_cache *cache);
/* Every group keeps its samples, but must take more before it is read again. */
void irradiance_cache_forget_noise(irradiance_cache *cache);
/* After a change of the stopping rule. */
void irradiance_cache_recheck(irradiance_cache *cache);

/* A GPU samples a whole scene's groups in the time of a few, so it queues them before any path misses one. */
void irradiance_cache_request_all(irradiance_cache *cache);
/* Queues a group that a path has missed. */
void irradiance_cache_request(irradiance_cache *cache, uint32_t group);
/* Adds samples to one batch of the groups that wait, and returns how many. */
double irradiance_cache_sample(irradiance_cache *cache);
/* Tells the device which groups are ready, before paths read them. */
void irradiance_cache_send(irradiance_cache *cache);
