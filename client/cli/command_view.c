/* The command that serves the browser editor. */
#include "client/cli/commands.h"

#include "client/cli/advice.h"
#include "client/cli/interruption.h"
#include "client/cli/setup.h"
#include "client/cli/view_bridge.h"
#include "client/lib/remote.h"
#include "formats/common/file.h"

#include <string.h>

enum {
    GLANCE_MS = 100, /* between looks for Ctrl-C */
    LONGEST_STEM = 64,
};

/* The file's name without its ending, and a number after that if the daemon has such a scene already. */
static status name_choose(job *task, char **name, error *err)
{
    const char *slash = strrchr(job_name(task), '/');
    const char *file = slash ? slash + 1 : job_name(task);
    size_t length = strcspn(file, ".");
    json_t *text = length > 0 && length <= LONGEST_STEM ? json_stringn(file, length) : NULL;
    const char *stem = text ? json_string_value(text) : "scene";
    *name = text_copy(stem);
    status result = STATUS_OK;
    for (int number = 2; (result = job_ask(task, "status", *name, NULL, err)) == STATUS_OK; number++) {
        free(*name);
        *name = text_format("%s-%d", stem, number);
    }
    json_decref(text);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

static status file_open(job *task, char **name, error *err)
{
    TRY(job_start_daemon(task, err));
    TRY(setup_scene(task, job_name(task), QUALITY_FINAL, err));
    advise_on_light(task, task->snapshot);
    TRY(job_connect(task, err));
    TRY(name_choose(task, name, err));
    return remote_match(task->link, *name, task->snapshot, &(uint64_t){0}, &(size_t){0}, err);
}

static status resident_find(job *task, error *err)
{
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if ((OPTIONS_SETTINGS | OPTION_BIT(OPTION_DEVICE)) & OPTION_BIT(id) &&
            argument_text(&task->given, id))
            return error_set(err, STATUS_NOT_FOUND, "there is no file %s, and --%s is only for a file",
                             job_name(task), option_describe(id)->name);
    if (job_connect(task, err) == STATUS_OK &&
        job_ask(task, "status", job_name(task), NULL, err) == STATUS_OK)
        return STATUS_OK;
    if (strpbrk(job_name(task), "/.") && !arguments_name_daemon(&task->given))
        err->code = STATUS_NOT_FOUND; /* it is a mistyped file that failed, more likely than the daemon */
    return error_wrap(err, "there is no file %s, nor a resident scene", job_name(task));
}

static void editor_serve(const site *web, const view_subject *subject)
{
    job *task = subject->task;
    bool closes_scene = subject->is_temporary && !task->child;
    interruption *guard = interruption_hold(closes_scene ? task->link : NULL, subject->name);
    bridge *relay = bridge_start(web, subject);
    job_report(task, json_pack("{ss ss}", "name", subject->name, "url", site_url(web)),
               text_format("Editing %s at %s\nCtrl-C stops%s.", subject->name, site_url(web),
                           subject->is_temporary ? ", and drops the edits that you did not export" : ""));
    if (!argument_text(&task->given, OPTION_NO_BROWSER) && uv_guess_handle(fileno(stdout)) == UV_TTY)
        site_show(web);
    while (!interruption_has_come(guard))
        uv_sleep(GLANCE_MS);
    interruption_release(guard);
    bridge_stop(relay);
}

status command_view(job *task, error *err)
{
    site *web = NULL;
    TRY(site_open((uint16_t)task->given.options[OPTION_PORT].numbers[0], &web, err));
    bool is_file = file_is_regular(job_name(task));
    char *name = NULL;
    status result = is_file ? file_open(task, &name, err) : resident_find(task, err);
    if (result == STATUS_OK)
        editor_serve(web, &(view_subject){task, is_file ? name : job_name(task), is_file});
    site_close(web);
    free(name);
    return result;
}
