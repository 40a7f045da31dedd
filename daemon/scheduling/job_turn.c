/* In one turn, a worker follows a job's orders, runs its visitors, or takes one step of its bake. */
#include "daemon/scheduling/state.h"

#include "base/clock.h"

#include <string.h>

enum {
    /* The first retry uses the same connection to the device, and later ones make a new connection. */
    MOST_RETRIES = 3
};

#define RETRY_DELAY_SECONDS 0.1
#define MICROSECONDS 1e6

bool job_has_orders(const job *task)
{
    return task->orders.snapshot || task->orders.camera_changed;
}

void job_follow_orders(job *task)
{
    job_orders orders = task->orders;
    task->orders = (job_orders){0};
    job_take(task);
    if (orders.camera_changed)
        baker_set_camera(task->resident.baker, orders.has_camera ? &orders.camera : NULL);
    if (orders.snapshot)
        resident_scene_set_scene(&task->resident, orders.snapshot);
    scene_release(orders.snapshot);
    job_give_back(task);
}

void job_receive_visits(job *task)
{
    visit_array visits = task->visits;
    task->visits = (visit_array){0};
    job_take(task);
    for (size_t i = 0; i < visits.count; i++)
        visits.items[i].call(visits.items[i].context, task);
    ARRAY_FREE(visits);
    job_give_back(task);
}

static void job_count_step(job *task, const bake_progress *progress, double start, double end)
{
    scheduler *work = task->work;
    policy_entry_note_step(&task->entry, start, end);
    task->report.busy_seconds += end - start;
    rate_add(&work->report.busy_microseconds, (uint64_t)((end - start) * MICROSECONDS), end);
    if (progress->total_rays > task->total_rays) {
        rate_add(&work->report.rays, progress->total_rays - task->total_rays, end);
        task->total_rays = progress->total_rays;
    }
    if (progress->quality != QUALITY_NONE && progress->version != task->previewed_version) {
        task->previewed_version = progress->version;
        task->logged_failure = (error){0};
        policy_note_preview(&work->policy, &task->entry, task->watched, end);
    }
}

/* A drag on a scene that cannot be baked fails at every edit, so a repeated failure is not logged. */
static void job_give_up(job *task, uint64_t version, const error *failure)
{
    bool is_repeat = strcmp(failure->message, task->logged_failure.message) == 0;
    task->logged_failure = *failure;
    job_take(task);
    if (!is_repeat)
        log_write(task->work->log, failure->code == STATUS_DEVICE ? LOG_ERROR : LOG_WARNING,
                  "scene \"%s\" cannot be baked: %s", task->name, failure->message);
    resident_scene_give_up(&task->resident, version, failure);
    uv_async_send(task->work->published);
    job_give_back(task);
}

static void job_retry(job *task, const error *failure, int failures)
{
    task->entry.rests_until = clock_seconds() + RETRY_DELAY_SECONDS * failures;
    job_take(task);
    log_write(task->work->log, LOG_WARNING, "scene \"%s\" starts again: %s", task->name, failure->message);
    resident_scene_retry(&task->resident);
    job_give_back(task);
}

/* Does what may help after a step has failed, and yields whether to try again. */
static bool job_prepare_retry(job *task, step_outcome outcome, status cause, int failures)
{
    scheduler *work = task->work;
    if (cause == STATUS_LIMIT && task->lacked_room_for) {
        bool may_wait = task->previewed_version && task->lacked_room_for <= work->report.memory_limit;
        if (may_wait)
            eviction_send_to_wait(task);
        return may_wait;
    }
    if (outcome == STEP_REFUSED)
        return false;
    if (cause == STATUS_LIMIT) {
        /* Another program may hold part of the device, so it can fill up before its limit is reached. */
        task->is_taken = true;
        bool made_room = eviction_clear_idle(work);
        task->is_taken = false;
        return made_room || failures == 1;
    }
    work->report.device_failures++;
    work->needs_reconnection |= failures > 1;
    return failures <= MOST_RETRIES;
}

/* Yields false, and reports the version as failed, if the host has no memory for it. */
static bool job_admit(job *task)
{
    resident_scene *resident = &task->resident;
    if (resident->admission != ADMISSION_PENDING)
        return true;
    error failure;
    bool is_admitted = budget_admit(task, &failure) == STATUS_OK;
    resident->admission = is_admitted ? ADMISSION_GRANTED : ADMISSION_REFUSED;
    if (!is_admitted)
        job_give_up(task, scene_version(resident->latest), &failure);
    return is_admitted;
}

void job_step(job *task)
{
    scheduler *work = task->work;
    eviction_make_room_for(task);
    if (!job_admit(task))
        return;
    double start = clock_seconds();
    double seconds = policy_step_seconds(&work->policy, &task->entry, start);
    uint64_t texels = work->most.texels;
    bake_progress progress;
    error failure;
    task->lacked_room_for = 0;
    bool is_watched = start < task->watched_until;

    job_take(task);
    baker_set_watched(task->resident.baker, is_watched);
    baker_limit_texels(task->resident.baker, texels);
    step_outcome outcome = resident_scene_step(&task->resident, seconds, &progress, &failure);
    if (outcome == STEP_PUBLISHED)
        uv_async_send(work->published);
    int failures = task->resident.failures;
    job_give_back(task);

    job_count_step(task, &progress, start, clock_seconds());
    if (outcome != STEP_REFUSED && outcome != STEP_INTERRUPTED)
        return;
    if (job_prepare_retry(task, outcome, failure.code, failures))
        job_retry(task, &failure, failures);
    else
        job_give_up(task, progress.version, &failure);
}

void job_destroy(job *task)
{
    scheduler *work = task->work;
    job_take(task);
    resident_scene_free(&task->resident);
    uv_mutex_lock(&work->lock);
    size_t kept = 0;
    for (size_t i = 0; i < work->jobs.count; i++)
        if (work->jobs.items[i] != task)
            work->jobs.items[kept++] = work->jobs.items[i];
    work->jobs.count = kept;
    work->report.parked_bytes -= task->parked_bytes;
    if (work->policy.editor == &task->entry)
        work->policy.editor = NULL;
    uv_cond_broadcast(&work->job_given_back);
    scene_release(task->orders.snapshot);
    free(task->name);
    free(task);
}
