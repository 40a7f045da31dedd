#include "daemon/scheduling/state.h"

#include "base/clock.h"

/* A turn that has lasted this long is busy on the host, laying out meshes, so another may begin beside it. */
#define OVERRUN_SECONDS 0.03
/* A worker that waits for a time sleeps no longer than this, and a job that waits for memory is looked at
 * this often. */
#define PATIENCE_SECONDS 1.0
#define NANOSECONDS 1e9

/* A turn is the next thing for a worker to do. If it has no `act`, there is nothing to do until `time`. */
typedef struct turn {
    void (*act)(job *task);
    job *task;
    double priority, time;
} turn;

/* Yields the time at which the newest of the running turns began, or 0 if there is none. */
static double scheduler_busy_since(const scheduler *work)
{
    double newest = 0;
    for (int i = 0; i < SCHEDULER_WORKERS; i++)
        newest = MAX(newest, work->workers[i].busy_since);
    return newest;
}

static turn job_next_turn(job *task, double now)
{
    if (task->is_taken)
        return (turn){.time = INFINITY};
    if (job_has_orders(task))
        return (turn){job_follow_orders, task, INFINITY, now};
    if (task->visits.count)
        return (turn){job_receive_visits, task, policy_entry_priority(&task->entry, now), now};
    if (task->closed)
        return (turn){job_destroy, task, INFINITY, now};
    if (task->paused || !task->has_work)
        return (turn){.time = INFINITY};
    double ready = policy_ready_time(&task->work->policy, &task->entry);
    if (ready > now)
        return (turn){.time = ready};
    if (!eviction_has_room_for(task, now))
        return (turn){.time = now + PATIENCE_SECONDS};
    return (turn){job_step, task, policy_entry_priority(&task->entry, now), now};
}

static turn scheduler_next_turn(const scheduler *work, double now)
{
    turn best = {.time = INFINITY};
    for (size_t i = 0; i < work->jobs.count; i++) {
        if (work->jobs.items[i]->is_making_room)
            return (turn){.time = INFINITY};
        turn next = job_next_turn(work->jobs.items[i], now);
        if (next.act ? !best.act || next.priority > best.priority : next.time < best.time && !best.act)
            best = next;
    }
    double clear_at = scheduler_busy_since(work) + OVERRUN_SECONDS;
    return best.act && clear_at > now ? (turn){.time = clear_at} : best;
}

/* Builds the kernels, after reconnecting if a fault may have left the context unusable. A failure is only
 * logged here, because each bake then reports it to its own clients. The first time, the other workers go on,
 * and lay out their scenes meanwhile. */
static void scheduler_prepare_device(scheduler *work)
{
    bool reconnects = work->needs_reconnection;
    work->needs_kernels = false;
    if (reconnects)
        eviction_clear_all(work);
    uv_mutex_unlock(&work->lock);
    error failure;
    if ((reconnects && device_reconnect(work->compute, &failure) != STATUS_OK) ||
        device_prepare(work->compute, &failure) != STATUS_OK)
        log_write(work->log, LOG_ERROR, "%s", failure.message);
    else if (reconnects)
        log_write(work->log, LOG_WARNING, "connected to the device anew, since it kept failing");
    const text_array *passed_over = device_passed_over(work->compute);
    for (size_t i = 0; !reconnects && i < passed_over->count; i++)
        log_write(work->log, LOG_WARNING, "baking on %s instead, since %s", device_in_use(work->compute).name,
                  passed_over->items[i]);
    uv_mutex_lock(&work->lock);
    budget_measure(work);
    work->needs_reconnection &= !reconnects;
}

static void worker_sleep(worker *hand, double until)
{
    double seconds = MIN(MAX(until - clock_seconds(), 0), PATIENCE_SECONDS);
    if (isinf(until))
        uv_cond_wait(&hand->woken, &hand->work->lock);
    else
        uv_cond_timedwait(&hand->woken, &hand->work->lock, (uint64_t)(seconds * NANOSECONDS));
}

static void worker_take_turn(worker *hand, turn next, double now)
{
    scheduler *work = hand->work;
    hand->busy_since = now;
    hand->task = next.task;
    if (next.act != job_follow_orders)
        next.task->entry.last_turn = now;
    /* A second worker is woken so that it can start another job if this turn overruns. */
    if (work->jobs.count > 1)
        scheduler_wake(work);
    _Atomic uint64_t *slot = work->activity ? &work->activity[hand - work->workers] : NULL;
    if (slot)
        *slot = next.task->identity;
    next.act(next.task);
    if (slot)
        *slot = 0;
    hand->busy_since = 0;
}

/* Yields the time until which there is nothing more to do, or 0. */
static double worker_work(worker *hand)
{
    scheduler *work = hand->work;
    double now = clock_seconds();
    if (scheduler_first_free(work) != hand) {
        scheduler_wake(work);
        return INFINITY;
    }
    if (work->needs_kernels || work->needs_reconnection) {
        if (scheduler_busy_since(work) > 0)
            return INFINITY;
        hand->busy_since = now;
        scheduler_wake(work);
        scheduler_prepare_device(work);
        hand->busy_since = 0;
        return 0;
    }
    budget_refresh(work);
    turn next = scheduler_next_turn(work, now);
    if (next.act)
        worker_take_turn(hand, next, now);
    return next.act ? 0 : next.time;
}

static void worker_run(void *argument)
{
    worker *hand = argument;
    scheduler *work = hand->work;
    uv_mutex_lock(&work->lock);
    while (!work->stopping) {
        double until = worker_work(hand);
        if (until > 0)
            worker_sleep(hand, until);
    }
    uv_mutex_unlock(&work->lock);
}

scheduler *scheduler_create(device *compute, uv_async_t *published, const logger *log)
{
    scheduler *work = NEW(scheduler, 1);
    *work = (scheduler){.compute = compute, .published = published, .log = log, .needs_kernels = true};
    if (uv_mutex_init(&work->lock) || uv_cond_init(&work->job_given_back))
        memory_exhausted();
    device_on_shortage(compute, eviction_relieve, work);
    uv_mutex_lock(&work->lock);
    for (worker *hand = work->workers; hand < work->workers + SCHEDULER_WORKERS; hand++) {
        hand->work = work;
        if (uv_cond_init(&hand->woken) || uv_thread_create(&hand->thread, worker_run, hand))
            memory_exhausted();
    }
    uv_mutex_unlock(&work->lock);
    return work;
}

void scheduler_destroy(scheduler *work)
{
    uv_mutex_lock(&work->lock);
    while (work->jobs.count)
        uv_cond_wait(&work->job_given_back, &work->lock);
    work->stopping = true;
    for (int i = 0; i < SCHEDULER_WORKERS; i++)
        uv_cond_signal(&work->workers[i].woken);
    uv_mutex_unlock(&work->lock);
    for (int i = 0; i < SCHEDULER_WORKERS; i++)
        uv_thread_join(&work->workers[i].thread);
    for (int i = 0; i < SCHEDULER_WORKERS; i++)
        uv_cond_destroy(&work->workers[i].woken);
    uv_cond_destroy(&work->job_given_back);
    uv_mutex_destroy(&work->lock);
    ARRAY_FREE(work->jobs);
    free(work);
}

void scheduler_set_quotas(scheduler *work, const quotas *most)
{
    uv_mutex_lock(&work->lock);
    work->most = *most;
    budget_measure(work);
    uv_mutex_unlock(&work->lock);
}

void scheduler_show_activity(scheduler *work, _Atomic uint64_t slots[SCHEDULER_WORKERS])
{
    uv_mutex_lock(&work->lock);
    work->activity = slots;
    uv_mutex_unlock(&work->lock);
}

scheduler_report scheduler_describe(scheduler *work)
{
    uv_mutex_lock(&work->lock);
    scheduler_report report = work->report;
    for (size_t i = 0; i < work->jobs.count; i++)
        report.memory_used += work->jobs.items[i]->report.memory;
    double now = clock_seconds();
    for (int i = 0; i < SCHEDULER_WORKERS; i++)
        if (work->workers[i].busy_since > 0)
            report.longest_turn = MAX(report.longest_turn, now - work->workers[i].busy_since);
    uv_mutex_unlock(&work->lock);
    return report;
}
