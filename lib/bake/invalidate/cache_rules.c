/* What an edit makes stale in the irradiance cache. A patch is sampled again once its own preview has moved
 * by PATCH_STALE_FRACTION, and a whole group once its mean has moved by GROUP_STALE_FRACTION. */
#include "bake/invalidate/invalidator.h"

/* A slight change all over a group shows as a large one in the few patches whose links have met it. So what
 * those have seen still counts for the group after they are sampled again. */
static void review_take(irradiance_cache *cache, const cache_review_job *job)
{
    vec3 drift = vec3_add(cache->groups.items[job->group].drift, job->result.stale_change);
    vec3 change = vec3_add(drift, job->result.kept_change);
    if (job->result.is_empty || !(vec3_sum_of_sizes(change) <= GROUP_STALE_FRACTION))
        irradiance_cache_drop(cache, job->group);
    else if (job->result.stale.halves[0] | job->result.stale.halves[1])
        irradiance_cache_drop_patches(cache, job->group, job->result.stale, drift);
}

bool invalidate_cache(const invalidator *rules, dirty_layer *layer)
{
    batch *work = batch_begin(rules->dispatch, layer->sources->space, KERNEL_REVIEW_CACHE);
    while (id_queue_count(&layer->cache_to_review) && batch_has_room(work))
        BATCH_ADD(work, 1, cache_review_job, .group = id_queue_pop(&layer->cache_to_review));
    batch_run(work);
    EACH_JOB (cache_review_job, job, work)
        review_take(&layer->paths->cache, job);
    return !id_queue_count(&layer->cache_to_review);
}
