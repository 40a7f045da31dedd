/* The commands that write a bake folder. */
#include "client/cli/commands.h"

#include "base/clock.h"
#include "client/cli/advice.h"
#include "client/cli/capture.h"
#include "client/cli/edit_file.h"
#include "client/cli/interruption.h"
#include "client/cli/setup.h"
#include "client/lib/remote.h"
#include "formats/staging.h"

typedef ARRAY(edit_line) edit_script;

static status script_read(const char *path, edit_script *script, error *err)
{
    edit_file file = {0};
    status result = edit_file_open(path, &file, err);
    while (result == STATUS_OK) {
        edit_line line = {0};
        result = edit_file_next(&file, &line, err);
        if (!line.edits)
            break;
        ARRAY_PUSH(*script, line);
    }
    edit_file_close(&file);
    return result;
}

/* Tries every line on a copy of the scene, so that a mistake in the last costs no bake. */
static status script_rehearse(job *task, const edit_script *script, error *err)
{
    scene *current = scene_retain(task->snapshot);
    status result = STATUS_OK;
    for (size_t i = 0; i < script->count && result == STATUS_OK; i++) {
        scene_draft *draft = scene_draft_begin(current);
        scene *next = NULL;
        result = transaction_apply(script->items[i].edits, draft, err);
        if (result == STATUS_OK)
            result = scene_draft_commit(draft, &next, err);
        else
            scene_draft_abandon(draft);
        if (result != STATUS_OK)
            edit_line_blame(&script->items[i], err);
        scene_release(current);
        current = next;
    }
    if (result == STATUS_OK)
        advise_on_light(task, current);
    scene_release(current);
    return result;
}

static status scene_bake(job *task, const char *name, const edit_script *script, const interruption *guard,
                         error *err)
{
    bake_quality quality = scene_settings_of(task->snapshot)->quality;
    uint64_t version = 0;
    TRY(remote_match(task->link, name, task->snapshot, &version, &(size_t){0}, err));
    if (guard && interruption_has_come(guard))
        return error_set(err, STATUS_INVALID, "interrupted");
    task->stream = follower_create(task->link, name, quality);
    if (job_wait(task, version, quality, err) != STATUS_OK)
        return error_wrap(err, "%s", job_name(task));
    for (const edit_line *line = script->items; line < script->items + script->count; line++)
        if (remote_edit(task->link, name, line->edits, &version, err) != STATUS_OK ||
            job_wait(task, version, quality, err) != STATUS_OK)
            return edit_line_blame(line, err);
    TRY(capture_resident(task, name, err));
    advise_on_pages(task);
    return STATUS_OK;
}

/* The scene is resident, under a name of its own, only until its light has arrived. */
static status scene_visit(job *task, const edit_script *script, error *err)
{
    char *name = text_format("bake-%d-%llx", (int)uv_os_getpid(), (unsigned long long)uv_hrtime());
    interruption *guard = task->child ? NULL : interruption_hold(task->link, name);
    status result = scene_bake(task, name, script, guard, err);
    if (guard && result != STATUS_UNREACHABLE)
        job_ask(task, "close", name, NULL, &(error){0});
    task->interrupted_by = guard ? interruption_release(guard) : 0;
    free(name);
    return result;
}

static status bake_run(job *task, edit_script *script, error *err)
{
    double started = clock_seconds();
    TRY(staging_check(argument_text(&task->given, OPTION_OUTPUT), err));
    TRY(job_start_daemon(task, err));
    TRY(setup_scene(task, job_name(task), job_quality(task, OPTION_QUALITY, QUALITY_FINAL), err));
    const text_array *paths = &task->given.options[OPTION_EDITS].texts;
    for (size_t i = 0; i < paths->count; i++)
        TRY(script_read(paths->items[i], script, err));
    TRY(script_rehearse(task, script, err));
    TRY(job_connect(task, err));
    TRY(scene_visit(task, script, err));
    return task->interrupted_by ? STATUS_OK : capture_write(task, started, err);
}

status command_bake(job *task, error *err)
{
    edit_script script = {0};
    status result = bake_run(task, &script, err);
    for (size_t i = 0; i < script.count; i++)
        edit_line_free(&script.items[i]);
    ARRAY_FREE(script);
    return result;
}

status command_export(job *task, error *err)
{
    double started = clock_seconds();
    TRY(staging_check(argument_text(&task->given, OPTION_OUTPUT), err));
    TRY(job_connect(task, err));
    TRY(capture_resident(task, job_name(task), err));
    return capture_write(task, started, err);
}
