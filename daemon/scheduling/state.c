#include "daemon/scheduling/state.h"

worker *scheduler_first_free(scheduler *work)
{
    for (worker *hand = work->workers; hand < work->workers + SCHEDULER_WORKERS; hand++)
        if (hand->busy_since == 0)
            return hand;
    return NULL;
}

void scheduler_wake(scheduler *work)
{
    worker *hand = scheduler_first_free(work);
    if (hand)
        uv_cond_signal(&hand->woken);
}

void job_take(job *task)
{
    task->is_taken = true;
    uv_mutex_unlock(&task->work->lock);
}

static void job_look_at_scene(job *task)
{
    const resident_scene *resident = &task->resident;
    task->has_work = resident_scene_has_work(resident);
    task->entry.is_urgent = resident_scene_is_urgent(resident);
    task->report.memory = baker_memory(resident->baker);
    task->report.profile = *baker_profile(resident->baker);
    task->report.is_away = resident->is_away;
    uint64_t parked_bytes = resident->is_away ? baker_import_bytes(resident->baker) : 0;
    task->work->report.parked_bytes += parked_bytes - task->parked_bytes;
    task->parked_bytes = parked_bytes;
}

void job_give_back(job *task)
{
    uv_mutex_lock(&task->work->lock);
    task->is_taken = false;
    job_look_at_scene(task);
    uv_cond_broadcast(&task->work->job_given_back);
}
