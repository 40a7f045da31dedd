#include "bake/level.h"

static uint32_t samples_wanted(const level *world, uint32_t id)
{
    const cached_group *group = &world->layer->cache.groups.items[id];
    return quota_next_cached(&world->refine.wanted, group->samples, group->noise);
}

static void readiness_update(level *world, uint32_t id)
{
    cache_table *cache = &world->layer->cache;
    bool is_ready = !samples_wanted(world, id);
    cache->is_sent &= is_ready == cache->is_ready.items[id];
    cache->is_ready.items[id] = is_ready;
}

static void group_drop(level *world, uint32_t id)
{
    world->layer->cache.groups.items[id].samples = 0;
    readiness_update(world, id);
}

void cache_drop(level *world)
{
    for (uint32_t id = 0; id < world->layer->cache.groups.count; id++)
        group_drop(world, id);
}

void cache_update(level *world)
{
    cache_table *cache = &world->layer->cache;
    size_t count = world->instances.group_owners.count;
    cache->is_sent &= count == cache->groups.count;
    ARRAY_RESIZE(cache->groups, count);
    ARRAY_RESIZE(cache->is_ready, count);
    if (world->change.drops_all)
        cache_drop(world);
    EACH_JOB (job, world->change.groups.jobs)
        if (job->flags & JOB_WHOLE)
            group_drop(world, job->id);
}

void cache_free(cache_table *cache)
{
    ARRAY_FREE(cache->groups);
    ARRAY_FREE(cache->is_ready);
    id_queue_free(&cache->waiting);
    job_set_free(&cache->doubted);
}

void cache_recheck(level *world)
{
    for (uint32_t id = 0; id < world->layer->cache.groups.count; id++)
        readiness_update(world, id);
}

void cache_doubt(level *world, uint32_t group)
{
    cache_table *cache = &world->layer->cache;
    if (cache->groups.items[group].samples)
        job_set_add(&cache->doubted, group, 0);
}

bool cache_review(level *world)
{
    job_set *doubted = &world->layer->cache.doubted;
    if (!runner_pass(&world->run, KERNEL_REVIEW_CACHE, KERNEL_COUNT, &doubted->jobs))
        return false;
    EACH_JOB (job, doubted->jobs)
        if (job->found)
            group_drop(world, job->id);
    job_set_clear(doubted);
    return true;
}

/* A GPU samples a whole level's groups in the time of a few, so it does not wait for each to be missed. */
void cache_want(level *world, uint32_t group)
{
    cache_table *cache = &world->layer->cache;
    bool wants_all = world->run.device->is_gpu && !level_is_shard(world) && !id_queue_count(&cache->waiting);
    for (uint32_t id = 0; id < cache->groups.count && wants_all; id++)
        if (!cache->is_ready.items[id])
            id_queue_push(&cache->waiting, id);
    id_queue_push(&cache->waiting, group);
}

void cache_refine(level *world)
{
    cache_table *cache = &world->layer->cache;
    job_array *batch = &world->refine.batch;
    batch_plan plan = runner_plan(&world->run, KERNEL_SAMPLE_CACHE, id_queue_count(&cache->waiting));
    batch->count = 0;
    while (id_queue_count(&cache->waiting) && batch_plan_has_room(&plan, batch->count)) {
        uint32_t id = id_queue_pop(&cache->waiting), count = MIN(samples_wanted(world, id), plan.longest);
        if (!count || world->instances.group_owners.items[id] == NONE)
            continue;
        ARRAY_PUSH(*batch, (job_record){.id = id, .first = cache->groups.items[id].samples, .count = count});
        plan.samples += count;
    }
    runner_batch(&world->run, KERNEL_SAMPLE_CACHE, KERNEL_MEASURE_CACHE, batch->items, batch->count,
                 plan.samples);
    EACH_JOB (job, *batch) {
        cache->groups.items[job->id] = (cached_group){job->first + job->count, job->value};
        readiness_update(world, job->id);
        if (!cache->is_ready.items[job->id])
            id_queue_push(&cache->waiting, job->id);
    }
}

void cache_send(level *world)
{
    cache_table *cache = &world->layer->cache;
    if (!cache->is_sent)
        workspace_write(world->memory.space, BUFFER_CACHED_GROUPS, 0, cache->is_ready.count,
                        cache->is_ready.items);
    cache->is_sent = true;
}
