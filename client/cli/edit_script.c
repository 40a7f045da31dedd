#include "client/cli/edit_script.h"

#include "client/cli/advice.h"
#include "client/cli/setup.h"
#include "protocol/edits_advice.h"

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
static status script_rehearse(job *task, const edit_script *script, scene **edited, error *err)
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
        if (result == STATUS_OK) {
            edit_line_warn(&script->items[i]);
        } else {
            advice_explain(&script->items[i].edits->warnings, err);
            edit_line_blame(&script->items[i], err);
        }
        scene_release(current);
        current = next;
    }
    if (result == STATUS_OK)
        advise_on_light(task, current);
    if (result == STATUS_OK && edited)
        *edited = scene_retain(current);
    scene_release(current);
    return result;
}

status edit_script_prepare(job *task, edit_script *script, scene **edited, error *err)
{
    TRY(setup_scene(task, job_name(task), job_quality(task, OPTION_QUALITY, QUALITY_FINAL), err));
    const text_array *paths = &task->given.options[OPTION_EDITS].texts;
    for (size_t i = 0; i < paths->count; i++)
        TRY(script_read(paths->items[i], script, err));
    return script_rehearse(task, script, edited, err);
}

void edit_script_free(edit_script *script)
{
    for (size_t i = 0; i < script->count; i++)
        edit_line_free(&script->items[i]);
    ARRAY_FREE(*script);
}
