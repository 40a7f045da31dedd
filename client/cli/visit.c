#include "client/cli/visit.h"

#include "client/cli/advice.h"
#include "client/cli/capture.h"
#include "client/cli/export.h"
#include "client/cli/interruption.h"
#include "client/cli/profile.h"
#include "client/lib/remote.h"

typedef struct visit {
    visit_step *step;
    void *context;
    bool starts_paused;
    char *name;
    interruption *guard; /* NULL for a private daemon, which leaves nothing behind */
} visit;

static status visit_bake(job *task, const visit *stay, error *err)
{
    uint64_t version = 0;
    TRY(remote_open_passing(task->link, stay->name, err));
    if (stay->starts_paused)
        TRY(job_ask(task, "pause", stay->name, NULL, err));
    TRY(remote_match(task->link, stay->name, task->snapshot, &version, err));
    profile_end_lap(&task->steps, "send_scene");
    if (stay->guard && interruption_has_come(stay->guard))
        return error_set(err, STATUS_INVALID, "interrupted");
    task->stream = follower_create(task->link, stay->name, scene_settings_of(task->snapshot)->quality);
    TRY(stay->step(task, stay->name, version, stay->context, err));
    profile_end_lap(&task->steps, "wait_for_light");
    TRY(capture_resident(task, stay->name, err));
    advise_on_pages(task);
    return profile_fetch(task, stay->name, err);
}

status visit_and_write(job *task, visit_step *step, void *context, bool starts_paused, double started,
                       error *err)
{
    visit stay = {step, context, starts_paused, .name = remote_passing_name()};
    stay.guard = task->child ? NULL : interruption_hold(task->link, stay.name);
    status result = visit_bake(task, &stay, err);
    if (stay.guard && result != STATUS_UNREACHABLE)
        job_ask(task, "close", stay.name, NULL, &(error){0});
    task->interrupted_by = stay.guard ? interruption_release(stay.guard) : 0;
    free(stay.name);
    return result != STATUS_OK || task->interrupted_by ? result : export_write(task, started, err);
}
