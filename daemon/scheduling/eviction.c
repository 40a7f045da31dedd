/* Chooses the scenes that leave the device when its memory runs short. Idle scenes go first, in order of last
 * use. A scene that has had light before may also evict scenes that are refining, and it waits for room where
 * a new scene would be refused. */
#include "daemon/scheduling/state.h"

#include "base/clock.h"

/* An evicted bake may evict only scenes that have been idle this long, so it cannot push an editor out
 * between two edits. */
#define GRACE_SECONDS 5.0

typedef enum reach {
    REACH_LONG_IDLE,
    REACH_IDLE,
    REACH_REFINING,
    REACH_ALL,
} reach;

static bool job_is_idle(const job *task)
{
    return task->paused || task->closed || !(task->has_work || task->orders.snapshot);
}

/* Yields the smallest reach at which this job may be evicted. */
static reach job_reach(const job *task, double now)
{
    if (job_is_idle(task))
        return now - task->entry.last_turn >= GRACE_SECONDS ? REACH_LONG_IDLE : REACH_IDLE;
    return task->entry.is_urgent || task->orders.snapshot ? REACH_ALL : REACH_REFINING;
}

static bool job_is_within(const job *task, reach furthest, double now)
{
    return !task->is_taken && task->report.memory > 0 && job_reach(task, now) <= furthest;
}

static uint64_t memory_within(const scheduler *work, reach furthest, double now)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < work->jobs.count; i++)
        if (job_is_within(work->jobs.items[i], furthest, now))
            bytes += work->jobs.items[i]->report.memory;
    return bytes;
}

static job *victim_choose(const scheduler *work, reach furthest, double now)
{
    job *chosen = NULL;
    for (size_t i = 0; i < work->jobs.count; i++) {
        job *task = work->jobs.items[i];
        if (job_is_within(task, furthest, now) && (!chosen || job_reach(task, now) < job_reach(chosen, now) ||
                                                   (job_reach(task, now) == job_reach(chosen, now) &&
                                                    task->entry.last_turn < chosen->entry.last_turn)))
            chosen = task;
    }
    return chosen;
}

static uint64_t job_evict(job *task)
{
    scheduler *work = task->work;
    uint64_t freed = task->footprint = task->report.memory;
    uint64_t allowance = work->most.parked_bytes - MIN(work->report.parked_bytes, work->most.parked_bytes);
    /* The samples are copied before their buffers are freed. */
    allowance = MIN(allowance, host_memory_room(device_host_memory(work->compute)));
    task->is_wanted = task->orders.snapshot || policy_entry_was_edited_lately(&task->entry, clock_seconds());
    work->report.evictions++;
    job_take(task);
    bool keeps_samples = resident_scene_leave(&task->resident, allowance);
    log_write(work->log, keeps_samples ? LOG_INFO : LOG_WARNING,
              "scene \"%s\" left the device, freeing %.1f MiB%s", task->name, (double)freed / MEBIBYTE,
              keeps_samples ? "" : "; its samples are past max-parked or the free memory, and were dropped");
    job_give_back(task);
    scheduler_wake(work);
    return freed;
}

static uint64_t evict(scheduler *work, reach furthest, uint64_t wanted)
{
    uint64_t freed = 0;
    for (job *victim; freed < wanted && (victim = victim_choose(work, furthest, clock_seconds()));)
        freed += job_evict(victim);
    return freed;
}

/* Yields the bytes that other jobs must free before this one can return to the device. */
static uint64_t job_shortfall(const job *task)
{
    if (!task->report.is_away)
        return 0;
    uint64_t limit = task->work->report.memory_limit;
    uint64_t total = device_memory_in_use(task->work->compute) + MIN(task->footprint, limit);
    return total - MIN(total, limit);
}

static reach job_reach_back(const job *task)
{
    return task->is_wanted ? REACH_REFINING : REACH_LONG_IDLE;
}

bool eviction_has_room_for(const job *task, double now)
{
    uint64_t missing = job_shortfall(task);
    return missing == 0 || missing <= memory_within(task->work, job_reach_back(task), now);
}

void eviction_make_room_for(job *task)
{
    task->is_taken = true;
    evict(task->work, job_reach_back(task), job_shortfall(task));
    task->is_taken = false;
}

static reach job_reach_forward(const job *task)
{
    return task->previewed_version ? REACH_REFINING : REACH_IDLE;
}

void eviction_free_for(job *task, uint64_t bytes)
{
    task->is_taken = true;
    if (bytes <= memory_within(task->work, job_reach_forward(task), clock_seconds()))
        evict(task->work, job_reach_forward(task), bytes);
    task->is_taken = false;
}

bool eviction_clear_idle(scheduler *work)
{
    return evict(work, REACH_IDLE, UINT64_MAX) > 0;
}

void eviction_clear_all(scheduler *work)
{
    evict(work, REACH_ALL, UINT64_MAX);
}

void eviction_send_to_wait(job *task)
{
    if (task->report.memory > 0)
        job_evict(task);
    task->footprint = task->lacked_room_for;
    task->is_wanted = true;
}

static job *scheduler_calling_job(const scheduler *work)
{
    uv_thread_t self = uv_thread_self();
    const worker *hand = work->workers;
    while (!uv_thread_equal(&hand->thread, &self))
        hand++;
    return hand->task;
}

static bool scheduler_has_taken_within(const scheduler *work, reach furthest)
{
    for (size_t i = 0; i < work->jobs.count; i++) {
        const job *task = work->jobs.items[i];
        if (task->is_taken && !task->is_making_room && task->report.memory > 0 &&
            job_reach(task, clock_seconds()) <= furthest)
            return true;
    }
    return false;
}

static uint64_t memory_of_others(const job *task)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < task->work->jobs.count; i++)
        if (task->work->jobs.items[i] != task)
            bytes += task->work->jobs.items[i]->report.memory;
    return bytes;
}

/* Evicts other jobs to free the missing bytes, but only if that would be enough. */
static void job_make_room(job *task, uint64_t missing)
{
    scheduler *work = task->work;
    reach furthest = job_reach_forward(task);
    uint64_t used = device_memory_in_use(work->compute);
    while (scheduler_has_taken_within(work, furthest))
        uv_cond_wait(&work->job_given_back, &work->lock);
    missing -= MIN(missing, used - MIN(used, device_memory_in_use(work->compute)));
    if (missing <= memory_within(work, furthest, clock_seconds()))
        evict(work, furthest, missing);
    else
        task->lacked_room_for =
            MAX(work->report.memory_limit + missing, memory_of_others(task) + 1) - memory_of_others(task);
}

void eviction_relieve(void *context, uint64_t missing)
{
    scheduler *work = context;
    uv_mutex_lock(&work->lock);
    job *task = scheduler_calling_job(work);
    task->is_making_room = true;
    uv_cond_broadcast(&work->job_given_back);
    job_make_room(task, missing);
    task->is_making_room = false;
    scheduler_wake(work);
    uv_mutex_unlock(&work->lock);
}
