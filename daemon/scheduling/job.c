/* These calls come from the loop. They leave orders, which a worker follows between two of the job's
 * steps. */
#include "daemon/scheduling/state.h"

#include "base/clock.h"

static void job_lock(const job *task)
{
    uv_mutex_lock(&task->work->lock);
}

/* Releases the lock, and wakes a worker to look at the new orders. */
static void job_post(const job *task)
{
    scheduler_wake(task->work);
    uv_mutex_unlock(&task->work->lock);
}

job *job_open(scheduler *work, const char *name, uint64_t identity)
{
    job *task = NEW(job, 1);
    task->work = work;
    task->name = text_copy(name);
    task->identity = identity;
    task->entry.last_turn = clock_seconds();
    resident_scene_start(&task->resident, work->compute);
    job_lock(task);
    ARRAY_PUSH(work->jobs, task);
    uv_mutex_unlock(&work->lock);
    return task;
}

void job_close(job *task)
{
    job_lock(task);
    task->closed = true;
    job_post(task);
}

stream *job_stream(const job *task)
{
    return task->resident.feed;
}

job_report job_describe(const job *task)
{
    job_lock(task);
    job_report report = task->report;
    uv_mutex_unlock(&task->work->lock);
    return report;
}

void job_set_scene(job *task, const scene *snapshot, bool watched)
{
    job_lock(task);
    scene *overtaken = task->orders.snapshot;
    task->orders.snapshot = scene_retain(snapshot);
    task->watched = watched;
    task->is_wanted = true;
    rate_add(&task->work->report.versions, 1, clock_seconds());
    policy_entry_set_share(&task->entry, scene_settings_of(snapshot)->device_share);
    if (scene_version(snapshot) > 1)
        policy_note_edit(&task->work->policy, &task->entry, clock_seconds());
    job_post(task);
    scene_release(overtaken);
}

void job_note_watcher(job *task, double until)
{
    job_lock(task);
    task->watched_until = MAX(task->watched_until, until);
    uv_mutex_unlock(&task->work->lock);
}

void job_set_camera(job *task, const bake_camera *camera)
{
    job_lock(task);
    task->orders.camera = camera ? *camera : (bake_camera){0};
    task->orders.has_camera = camera != NULL;
    task->orders.camera_changed = true;
    job_post(task);
}

void job_set_paused(job *task, bool paused)
{
    job_lock(task);
    task->paused = paused;
    task->is_wanted |= !paused;
    job_post(task);
}

void job_visit(job *task, job_visitor *visitor, void *context)
{
    job_lock(task);
    ARRAY_PUSH(task->visits, (visit){visitor, context});
    job_post(task);
}

blob *job_save_samples(job *task, uint64_t *cursor)
{
    return baker_save_samples(task->resident.baker, cursor);
}

void job_import_samples(job *task, blob *chunk)
{
    resident_scene_import_samples(&task->resident, chunk);
}

baker *job_baker(const job *task)
{
    return task->resident.baker;
}
