/* Pooled kernels, whose work-items are persistent threads. The paths of all the jobs of a launch are numbered
 * in one list, and a work-item draws the next one as soon as its last has ended. So no lane waits for a long
 * path beside it, and a launch of a few jobs still fills the device. Each path leaves its result under its
 * number, and a later kernel sums those in a fixed order, so it does not matter who drew which. */

typedef struct path_pool {
    __global word *tickets;
    __global const word *jobs; /* each begins with the number of its first path */
    uint job_words;
    launch_record launch;
    uint next, end; /* the paths of this work-item's ticket */
    bool is_empty;
    __local uint *idle_count;
} path_pool;

/* Draws a path, and sets `kg->job_index` to its job. Returns false if none is left. */
INLINE bool pool_draw(kernel_globals *kg, path_pool *pool, uint *number)
{
    if (pool->next == pool->end && !pool->is_empty) {
        pool->next = (atomic_inc(pool->tickets) - pool->launch.first_ticket) * pool->launch.jobs_per_ticket;
        pool->end = min(pool->next + pool->launch.jobs_per_ticket, pool->launch.path_count);
        pool->is_empty = pool->next >= pool->launch.path_count;
#ifndef ON_CPU
        if (pool->is_empty)
            atomic_inc(pool->idle_count);
#endif
    }
    if (pool->is_empty)
        return false;
    *number = pool->next++;
    uint low = 0;
    for (uint span = pool->launch.job_count; span > 1; span -= span / 2)
        low += pool->jobs[(low + span / 2) * pool->job_words] <= *number ? span / 2 : 0;
    kg->job_index = low;
    return true;
}

/* Returns whether any work-item of the work-group has a path. They all call this before each ray, which on a
 * GPU brings those that have begun a path back in step with those that go on. */
INLINE bool pool_is_busy(const path_pool *pool)
{
#ifdef ON_CPU
    return !pool->is_empty;
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    bool is_busy = *pool->idle_count < POOL_LANES;
    barrier(CLK_LOCAL_MEM_FENCE);
    return is_busy;
#endif
}

INLINE void pool_open(path_pool *pool)
{
#ifndef ON_CPU
    if (get_local_id(0) == 0)
        *pool->idle_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

/* Defines a pooled kernel whose body follows. The body runs once in each work-item, sees `kg`, `pool` and
 * `jobs`, and must draw until the pool is empty. */
#define KERNEL_POOLED(name, job_type)                                                                        \
    INLINE void name##_item(kernel_globals *kg, path_pool *pool, __global job_type *jobs);                   \
    __kernel void name(BUFFER_CATALOGUE(AS_PARAMETER) launch_record launch)                                  \
    {                                                                                                        \
        __local uint idle_count;                                                                             \
        kernel_globals globals = {BUFFER_CATALOGUE(AS_VALUE){STATE_BUFFERS(AS_VALUE)}};                      \
        path_pool pool = {tickets, jobs, sizeof(job_type) / sizeof(word), launch, 0, 0, false, &idle_count}; \
        pool_open(&pool);                                                                                    \
        name##_item(&globals, &pool, (__global job_type *)jobs);                                             \
    }                                                                                                        \
    INLINE void name##_item(kernel_globals *kg, path_pool *pool, __global job_type *jobs)
