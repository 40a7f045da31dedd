#include "bake/integrator/irradiance_cache.h"

static uint32_t samples_wanted(const irradiance_cache *cache, uint32_t group)
{
    const cached_group *state = &cache->groups.items[group];
    return stopping_rule_next_cached(cache->rule, state->samples, state->noise);
}

static void readiness_update(irradiance_cache *cache, uint32_t group)
{
    bool is_ready = !samples_wanted(cache, group);
    cache->is_sent &= is_ready == cache->is_ready.items[group];
    cache->is_ready.items[group] = is_ready;
}

void irradiance_cache_follow(irradiance_cache *cache)
{
    size_t count = device_scene_group_count(cache->scene);
    cache->is_sent &= count == cache->groups.count;
    ARRAY_RESIZE(cache->groups, count);
    ARRAY_RESIZE(cache->is_ready, count);
    workspace_reserve(cache->space, BUFFER_CACHE, count * LANES);
}

void irradiance_cache_free(irradiance_cache *cache)
{
    ARRAY_FREE(cache->groups);
    ARRAY_FREE(cache->is_ready);
    id_queue_free(&cache->waiting);
}

void irradiance_cache_drop(irradiance_cache *cache, uint32_t group)
{
    cache->groups.items[group] = (cached_group){0};
    readiness_update(cache, group);
}

void irradiance_cache_drop_all(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++)
        irradiance_cache_drop(cache, group);
}

void irradiance_cache_forget_noise(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++)
        cache->groups.items[group].noise = INFINITY;
    irradiance_cache_recheck(cache);
}

void irradiance_cache_recheck(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++)
        readiness_update(cache, group);
}

/* A GPU samples a whole scene's groups in the time of a few, so it does not wait for each one to be missed.
 */
void irradiance_cache_request(irradiance_cache *cache, uint32_t group)
{
    bool wants_all = cache->dispatch->device->is_gpu && !device_scene_is_shard(cache->scene) &&
                     !id_queue_count(&cache->waiting);
    for (uint32_t other = 0; other < cache->groups.count && wants_all; other++)
        if (!cache->is_ready.items[other])
            id_queue_push(&cache->waiting, other);
    id_queue_push(&cache->waiting, group);
}

double irradiance_cache_sample(irradiance_cache *cache)
{
    batch *work = batch_begin(cache->dispatch, cache->space, KERNEL_SAMPLE_CACHE);
    uint32_t most = batch_most_samples(work, id_queue_count(&cache->waiting));
    while (id_queue_count(&cache->waiting) && batch_has_room(work)) {
        uint32_t group = id_queue_pop(&cache->waiting), count = MIN(samples_wanted(cache, group), most);
        if (count && device_scene_has_group(cache->scene, group))
            BATCH_ADD(work, count, cache_job, .group = group,
                      .first_sample = cache->groups.items[group].samples, .sample_count = count);
    }
    batch_run_then(work, KERNEL_MEASURE_CACHE);
    EACH_JOB (cache_job, job, work) {
        cache->groups.items[job->group] = (cached_group){job->first_sample + job->sample_count,
                                                         job->result.noise, job->result.is_unexplained};
        readiness_update(cache, job->group);
        if (!cache->is_ready.items[job->group])
            id_queue_push(&cache->waiting, job->group);
    }
    return work->cost;
}

void irradiance_cache_send(irradiance_cache *cache)
{
    if (!cache->is_sent)
        workspace_write(cache->space, BUFFER_CACHED_GROUPS, 0, cache->is_ready.count, cache->is_ready.items);
    cache->is_sent = true;
}
