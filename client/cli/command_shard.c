/* The commands that bake one shard, and that merge all of them. */
#include "client/cli/commands.h"

#include "base/clock.h"
#include "client/cli/interruption.h"
#include "client/cli/progress.h"
#include "client/cli/sharing.h"
#include "client/farm/shard_bake.h"
#include "formats/bake_folder/bake_folder.h"
#include "scene/fields.h"

typedef struct shard_watch {
    progress_display display;
    interruption *guard;
} shard_watch;

static bool shard_watch_show(void *context, bake_quality reached, float fraction)
{
    shard_watch *watch = context;
    progress_advance(&watch->display, quality_names[reached + 1], fraction, "");
    return !interruption_has_come(watch->guard);
}

static status shard_run(job *task, farm_plan *plan, error *err)
{
    double started = clock_seconds();
    const char *folder = argument_text(&task->given, OPTION_OUTPUT);
    uint32_t index = (uint32_t)task->given.options[OPTION_SHARD].numbers[0];
    TRY(staging_check_owned(folder, shard_owns_file, err));
    TRY(job_start_daemon(task, err));
    TRY(sharing_plan(task, (uint32_t)task->given.options[OPTION_SHARD].numbers[1], plan, err));
    TRY(job_connect(task, err));

    shard_watch watch = {progress_begin(0), interruption_hold(NULL, NULL)};
    json_t *facts = NULL;
    status result =
        shard_bake(task->link, &(shard_order){plan, index, folder, shard_watch_show, &watch}, &facts, err);
    task->interrupted_by = interruption_release(watch.guard);
    progress_end(&watch.display);
    if (result != STATUS_OK)
        return error_wrap(err, "%s", job_name(task));
    double seconds = clock_seconds() - started;
    json_put(facts, "seconds", json_from_float((float)seconds));
    job_report(task, facts,
               text_format("Wrote %s: shard %u/%u, in %.1f s on %s", folder, index, plan->shard_count,
                           seconds, json_text_at(facts, "device")));
    return STATUS_OK;
}

status command_bake_shard(job *task, error *err)
{
    farm_plan plan = {0};
    status result = shard_run(task, &plan, err);
    plan_free(&plan);
    return result;
}

static status merge_run(job *task, shard_set *shards, error *err)
{
    double started = clock_seconds();
    TRY(bake_folder_check(argument_text(&task->given, OPTION_OUTPUT), err));
    TRY(shard_set_open(task->given.operands.items, task->given.operands.count, shards, err));
    TRY(job_start_daemon(task, err));
    TRY(job_connect(task, err));
    return sharing_merge(task, shards, started, err);
}

status command_merge(job *task, error *err)
{
    shard_set shards = {0};
    status result = merge_run(task, &shards, err);
    shard_set_close(&shards);
    return result;
}
