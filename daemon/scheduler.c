#include "daemon/scheduler.h"

#include "base/clock.h"

#include <stdio.h>
#include <string.h>

#define STEP_SECONDS 0.010
/* While somebody is editing, refinement takes shorter steps: the next edit must wait for the one in hand. */
#define EDITING_STEP_SECONDS 0.003
#define EDITING_SECONDS 1.0
/* After a preview, refinement stands back, so that its delivery and the next edit get the processors. */
#define PREVIEW_HOLD_SECONDS 0.015
/* A longer step was spent on the host, laying out meshes, and is not charged in full to `device_share`. */
#define LONGEST_CHARGED_SECONDS 0.25

/* What the loop asks of a job. */
typedef struct job_orders {
    scene *snapshot; /* NULL: no new version */
    bake_camera camera;
    bool has_camera, camera_changed;
    bool watched, paused, closed;
} job_orders;

struct job {
    scheduler *work;
    stream *feed;

    /* Under the scheduler's lock. */
    job_orders posted;
    double busy_seconds;

    /* The device thread's own. */
    job_orders orders;
    baker *oven;
    float share;
    double last_step, rests_until;
    uint64_t previewed_version;
};

typedef ARRAY(job *) job_array;

struct scheduler {
    device *compute;
    uv_async_t *published;
    uv_thread_t thread;
    bool keeps_stale; /* for the test that shows that stale light would be noticed */

    uv_mutex_t lock;
    uv_cond_t ordered;
    job_array opened; /* that the device thread has not seen yet */
    bool has_orders, stopping;

    /* The device thread's own. */
    job_array jobs;
    double editing_until, holds_until;
};

/* Sleeps until there are orders or `until` has come, and takes them. Yields false when it is time to stop. */
static bool scheduler_take_orders(scheduler *work, double until)
{
    const double nanoseconds = 1e9;
    uv_mutex_lock(&work->lock);
    double seconds = until - clock_seconds();
    if (!work->has_orders && isinf(seconds))
        uv_cond_wait(&work->ordered, &work->lock);
    else if (!work->has_orders && seconds > 0)
        uv_cond_timedwait(&work->ordered, &work->lock,
                          (uint64_t)(MIN(seconds, EDITING_SECONDS) * nanoseconds));
    work->has_orders = false;
    for (size_t i = 0; i < work->opened.count; i++)
        ARRAY_PUSH(work->jobs, work->opened.items[i]);
    work->opened.count = 0;
    for (size_t i = 0; i < work->jobs.count; i++) {
        job *task = work->jobs.items[i];
        task->orders = task->posted;
        task->posted.snapshot = NULL;
        task->posted.camera_changed = false;
    }
    bool goes_on = !work->stopping;
    uv_mutex_unlock(&work->lock);
    return goes_on;
}

static void job_follow_orders(job *task)
{
    const job_orders *orders = &task->orders;
    if (!task->oven) {
        task->oven = baker_create(task->work->compute);
        if (task->work->keeps_stale)
            baker_keep_stale(task->oven);
    }
    if (orders->camera_changed)
        baker_set_camera(task->oven, orders->has_camera ? &orders->camera : NULL);
    if (!orders->snapshot)
        return;
    float share = scene_settings_of(orders->snapshot)->device_share;
    if (share != task->share)
        task->rests_until = 0;
    task->share = share;
    if (scene_version(orders->snapshot) > 1)
        task->work->editing_until = clock_seconds() + EDITING_SECONDS;
    baker_set_scene(task->oven, orders->snapshot);
    scene_release(orders->snapshot);
}

static void job_destroy(job *task)
{
    scene_release(task->orders.snapshot);
    if (task->oven)
        baker_destroy(task->oven);
    stream_destroy(task->feed);
    free(task);
}

static void scheduler_follow_orders(scheduler *work)
{
    size_t kept = 0;
    for (size_t i = 0; i < work->jobs.count; i++) {
        job *task = work->jobs.items[i];
        if (task->orders.closed) {
            job_destroy(task);
        } else {
            job_follow_orders(task);
            work->jobs.items[kept++] = task;
        }
    }
    work->jobs.count = kept;
}

/* Previews go first, and equals take turns. */
static bool job_goes_before(const job *a, const job *b)
{
    bool urgent = baker_is_urgent(a->oven);
    return urgent != baker_is_urgent(b->oven) ? urgent : a->last_step < b->last_step;
}

/* The job to step now; else NULL, and the time at which there may be one. */
static job *scheduler_choose(const scheduler *work, double *next_time)
{
    double now = clock_seconds();
    job *chosen = NULL;
    *next_time = INFINITY;
    for (size_t i = 0; i < work->jobs.count; i++) {
        job *task = work->jobs.items[i];
        if (task->orders.paused || !baker_has_work(task->oven))
            continue;
        double ready =
            baker_is_urgent(task->oven) ? task->rests_until : MAX(task->rests_until, work->holds_until);
        *next_time = MIN(*next_time, ready);
        if (ready <= now && (!chosen || job_goes_before(task, chosen)))
            chosen = task;
    }
    return chosen;
}

static void job_charge(job *task, double start, double end)
{
    task->last_step = end;
    task->rests_until = end + MIN(end - start, LONGEST_CHARGED_SECONDS) * (1 / (double)task->share - 1);
    uv_mutex_lock(&task->work->lock);
    task->busy_seconds += end - start;
    uv_mutex_unlock(&task->work->lock);
}

static void job_step(job *task)
{
    scheduler *work = task->work;
    double start = clock_seconds();
    bool yields_to_edits = !baker_is_urgent(task->oven) && start < work->editing_until;
    bake_update update = {0};
    error failure;
    status result =
        baker_step(task->oven, yields_to_edits ? EDITING_STEP_SECONDS : STEP_SECONDS, &update, &failure);
    job_charge(task, start, clock_seconds());

    if (result != STATUS_OK)
        stream_fail(task->feed, update.progress.version, &failure);
    if (result != STATUS_OK || stream_publish(task->feed, &update))
        uv_async_send(work->published);
    if (update.progress.quality != QUALITY_NONE && update.progress.version != task->previewed_version) {
        task->previewed_version = update.progress.version;
        if (task->orders.watched)
            work->holds_until = clock_seconds() + PREVIEW_HOLD_SECONDS;
    }
}

static void scheduler_run(void *argument)
{
    scheduler *work = argument;
    /* Each bake that needs the kernels reports this failure again, to its own clients. */
    error failure;
    if (device_prepare(work->compute, &failure) != STATUS_OK)
        fprintf(stderr, "lumeld: %s\n", failure.message);
    double next_time = INFINITY;
    while (scheduler_take_orders(work, next_time)) {
        scheduler_follow_orders(work);
        job *task = scheduler_choose(work, &next_time);
        if (task)
            job_step(task);
    }
    scheduler_follow_orders(work);
}

scheduler *scheduler_create(device *compute, uv_async_t *published)
{
    scheduler *work = NEW(scheduler, 1);
    work->compute = compute;
    work->published = published;
    char *keep_stale = protocol_variable("LUMEL_KEEP_STALE");
    work->keeps_stale = keep_stale && strcmp(keep_stale, "1") == 0;
    free(keep_stale);
    if (uv_mutex_init(&work->lock) || uv_cond_init(&work->ordered) ||
        uv_thread_create(&work->thread, scheduler_run, work))
        memory_exhausted();
    return work;
}

/* Unlocks, and wakes the device thread. */
static void scheduler_post(scheduler *work)
{
    work->has_orders = true;
    uv_mutex_unlock(&work->lock);
    uv_cond_signal(&work->ordered);
}

void scheduler_destroy(scheduler *work)
{
    uv_mutex_lock(&work->lock);
    work->stopping = true;
    scheduler_post(work);
    uv_thread_join(&work->thread);
    uv_cond_destroy(&work->ordered);
    uv_mutex_destroy(&work->lock);
    ARRAY_FREE(work->opened);
    ARRAY_FREE(work->jobs);
    free(work);
}

job *job_open(scheduler *work)
{
    job *task = NEW(job, 1);
    task->work = work;
    task->feed = stream_create();
    uv_mutex_lock(&work->lock);
    ARRAY_PUSH(work->opened, task);
    scheduler_post(work);
    return task;
}

void job_close(job *task)
{
    uv_mutex_lock(&task->work->lock);
    task->posted.closed = true;
    scheduler_post(task->work);
}

stream *job_stream(const job *task)
{
    return task->feed;
}

void job_set_scene(job *task, const scene *snapshot, bool watched)
{
    uv_mutex_lock(&task->work->lock);
    scene *overtaken = task->posted.snapshot;
    task->posted.snapshot = scene_retain(snapshot);
    task->posted.watched = watched;
    scheduler_post(task->work);
    scene_release(overtaken);
}

void job_set_camera(job *task, const bake_camera *camera)
{
    uv_mutex_lock(&task->work->lock);
    task->posted.camera = camera ? *camera : (bake_camera){0};
    task->posted.has_camera = camera != NULL;
    task->posted.camera_changed = true;
    scheduler_post(task->work);
}

void job_set_paused(job *task, bool paused)
{
    uv_mutex_lock(&task->work->lock);
    task->posted.paused = paused;
    scheduler_post(task->work);
}

double job_busy_seconds(const job *task)
{
    uv_mutex_lock(&task->work->lock);
    double seconds = task->busy_seconds;
    uv_mutex_unlock(&task->work->lock);
    return seconds;
}
