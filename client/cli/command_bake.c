/* The commands that write a bake folder, or a scene without its light. */
#include "client/cli/commands.h"

#include "base/clock.h"
#include "client/cli/edit_script.h"
#include "client/cli/export.h"
#include "client/cli/visit.h"
#include "client/lib/remote.h"
#include "formats/bake_folder/bake_folder.h"

static status script_step(job *task, const char *name, uint64_t version, void *context, error *err)
{
    const edit_script *script = context;
    bake_quality quality = scene_settings_of(task->snapshot)->quality;
    if (job_wait(task, version, quality, err) != STATUS_OK)
        return error_wrap(err, "%s", job_name(task));
    for (const edit_line *line = script->items; line < script->items + script->count; line++)
        if (remote_edit(task->link, name, line->edits, &version, err) != STATUS_OK ||
            job_wait(task, version, quality, err) != STATUS_OK)
            return edit_line_blame(line, err);
    return STATUS_OK;
}

static status bake_run(job *task, edit_script *script, error *err)
{
    double started = clock_seconds();
    TRY(bake_folder_check(argument_text(&task->given, OPTION_OUTPUT), err));
    TRY(job_start_daemon(task, err));
    TRY(edit_script_prepare(task, script, NULL, err));
    if (script->count == 0)
        TRY(export_prepare(task, err));
    profile_end_lap(&task->steps, "read_scene");
    TRY(job_connect(task, err));
    profile_end_lap(&task->steps, "reach_daemon");
    return visit_and_write(task, script_step, script, false, started, err);
}

status command_bake(job *task, error *err)
{
    if (argument_text(&task->given, OPTION_SHARD))
        return command_bake_shard(task, err);
    if (argument_text(&task->given, OPTION_NODE))
        return command_bake_on_nodes(task, err);
    edit_script script = {0};
    status result = bake_run(task, &script, err);
    edit_script_free(&script);
    return result;
}

status command_export(job *task, error *err)
{
    double started = clock_seconds();
    TRY(bake_folder_check(argument_text(&task->given, OPTION_OUTPUT), err));
    TRY(job_connect(task, err));
    return export_resident(task, job_name(task), job_quality(task, OPTION_QUALITY, QUALITY_FINAL), started,
                           err);
}

status command_save(job *task, error *err)
{
    TRY(job_connect(task, err));
    return export_scene(task, job_name(task), err);
}
