#include "bake/integrator/irradiance_cache.h"

/* A group's light dies out if its paths reach the limit of bounces with less throughput than this, in the
 * mean. A bounce more or less then changes it by about a thousandth. */
#define FADED_THROUGHPUT 0.05F

static uint32_t samples_wanted(const irradiance_cache *cache, uint32_t group)
{
    const cached_group *state = &cache->groups.items[group];
    return stopping_rule_next_cached(cache->rule, state->samples, state->noise);
}

static void readiness_update(irradiance_cache *cache, uint32_t group)
{
    word state = samples_wanted(cache, group)               ? CACHE_MISSING
                 : cache->groups.items[group].reaches_limit ? CACHE_READY
                                                            : CACHE_FADES;
    cache->is_sent &= state == cache->states.items[group];
    cache->has_unrequested |= state == CACHE_MISSING && cache->states.items[group] != CACHE_MISSING;
    cache->states.items[group] = state;
}

static uint32_t patch_count(patch_set patches)
{
    return (uint32_t)(__builtin_popcount(patches.halves[0]) + __builtin_popcount(patches.halves[1]));
}

void irradiance_cache_follow(irradiance_cache *cache)
{
    size_t count = device_scene_group_count(cache->scene);
    cache->is_sent &= count == cache->groups.count;
    cache->has_unrequested = true;
    ARRAY_RESIZE(cache->groups, count);
    ARRAY_RESIZE(cache->states, count);
    workspace_reserve(cache->space, BUFFER_CACHE, count * LANES);
}

void irradiance_cache_free(irradiance_cache *cache)
{
    ARRAY_FREE(cache->groups);
    ARRAY_FREE(cache->states);
    id_queue_free(&cache->waiting);
}

bool irradiance_cache_has_samples(const irradiance_cache *cache, uint32_t group)
{
    return cache->groups.items[group].samples || patch_count(cache->groups.items[group].kept);
}

void irradiance_cache_drop_patches(irradiance_cache *cache, uint32_t group, patch_set stale, vec3 drift)
{
    cached_group *state = &cache->groups.items[group];
    bool is_finished = cache->states.items[group] != CACHE_MISSING;
    for (size_t i = 0; i < COUNT_OF(stale.halves); i++)
        state->kept.halves[i] = (is_finished ? UINT32_MAX : state->kept.halves[i]) & ~stale.halves[i];
    state->earlier_samples = MAX(state->samples, state->earlier_samples);
    state->samples = 0, state->drift = drift, state->is_resampled = true;
    readiness_update(cache, group);
}

void irradiance_cache_drop(irradiance_cache *cache, uint32_t group)
{
    cached_group *state = &cache->groups.items[group];
    *state = (cached_group){.earlier_samples = MAX(state->samples, state->earlier_samples),
                            .is_resampled = state->is_resampled || state->samples};
    readiness_update(cache, group);
}

void irradiance_cache_drop_unexplained(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++) {
        if (cache->groups.items[group].is_unexplained) {
            bool is_needed = cache->groups.items[group].was_missed;
            irradiance_cache_drop(cache, group);
            cache->groups.items[group].waits_for_miss = !is_needed;
            cache->groups.items[group].was_missed = is_needed;
        }
    }
}

void irradiance_cache_drop_all(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++) {
        cache->groups.items[group] = (cached_group){0};
        readiness_update(cache, group);
    }
}

void irradiance_cache_forget_noise(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++)
        cache->groups.items[group].noise = INFINITY;
    irradiance_cache_recheck(cache);
}

void irradiance_cache_recheck(irradiance_cache *cache)
{
    for (uint32_t group = 0; group < cache->groups.count; group++) {
        /* The patches that were kept can take no more samples. */
        if (patch_count(cache->groups.items[group].kept) && samples_wanted(cache, group))
            irradiance_cache_drop(cache, group);
        readiness_update(cache, group);
    }
}

void irradiance_cache_request_all(irradiance_cache *cache)
{
    if (!cache->has_unrequested || !cache->dispatch->device->is_gpu || !cache->scene->constants.uses_cache ||
        device_scene_is_shard(cache->scene))
        return;
    cache->has_unrequested = false;
    for (uint32_t group = 0; group < cache->groups.count; group++)
        if (cache->states.items[group] == CACHE_MISSING && !cache->groups.items[group].waits_for_miss)
            id_queue_push(&cache->waiting, group);
}

void irradiance_cache_request(irradiance_cache *cache, uint32_t group)
{
    irradiance_cache_request_all(cache);
    cache->groups.items[group].was_missed = true;
    id_queue_push(&cache->waiting, group);
}

/* Waiting for each round would take longer than the paths do. So a group that is sampled again takes half of
 * what it had at once; or all that it may take, if even that much for every group leaves the device part
 * idle. */
static void job_add(irradiance_cache *cache, batch *work, uint32_t group, uint32_t count, size_t group_count)
{
    const cached_group *state = &cache->groups.items[group];
    uint32_t most = round_start(cache->rule->cache.most);
    if (!state->samples)
        count = MAX(count, round_start(MIN(state->earlier_samples / 2, LARGEST_ROUND)));
    if (state->is_resampled && most > state->samples + count &&
        group_count * LANES * (most - state->samples) <= 2 * work->full_items)
        count = most - state->samples;
    patch_set patches = {{~state->kept.halves[0], ~state->kept.halves[1]}};
    BATCH_ADD(work, (double)count * (patch_count(patches) + 1), cache_job,
              .first_path = batch_number_paths(work, count * LANES), .group = group,
              .first_sample = state->samples, .sample_count = count, .patches = patches);
}

static void job_take(irradiance_cache *cache, const cache_job *job)
{
    cached_group *state = &cache->groups.items[job->group];
    state->earlier_samples = 0;
    state->samples += job->sample_count, state->noise = job->result.noise;
    state->is_unexplained = job->result.is_unexplained;
    state->reaches_limit |= job->result.unfaded > FADED_THROUGHPUT;
    readiness_update(cache, job->group);
    if (cache->states.items[job->group] == CACHE_MISSING)
        id_queue_push(&cache->waiting, job->group);
}

double irradiance_cache_sample(irradiance_cache *cache)
{
    static const kernel_name KERNELS[] = {KERNEL_BEGIN_CACHE, KERNEL_SAMPLE_CACHE, KERNEL_ADD_CACHE,
                                          KERNEL_MEASURE_CACHE};
    batch *work = batch_begin(cache->dispatch, cache->space, KERNEL_SAMPLE_CACHE);
    size_t group_count = id_queue_count(&cache->waiting);
    while (id_queue_count(&cache->waiting) && batch_has_room(work)) {
        uint32_t group = id_queue_pop(&cache->waiting), count = samples_wanted(cache, group);
        if (count && device_scene_has_group(cache->scene, group))
            job_add(cache, work, group, count, group_count);
    }
    batch_run_each(work, KERNELS, COUNT_OF(KERNELS));
    EACH_JOB (cache_job, job, work)
        job_take(cache, job);
    return work->cost / LANES;
}

void irradiance_cache_send(irradiance_cache *cache)
{
    if (!cache->is_sent)
        workspace_write(cache->space, BUFFER_CACHED_GROUPS, 0, cache->states.count, cache->states.items);
    cache->is_sent = true;
}
