/* The command that serves the browser editor. */
#include "client/cli/commands.h"

#include "client/cli/interruption.h"
#include "client/cli/view_bridge.h"
#include "formats/common/file.h"

#include <string.h>

enum {
    GLANCE_MS = 100, /* between looks for Ctrl-C */
};

static status resident_find(job *task, error *err)
{
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if ((OPTIONS_SETTINGS | OPTION_BIT(OPTION_DEVICE) | OPTION_BIT(OPTION_DISCARD)) & OPTION_BIT(id) &&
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
    interruption *guard = interruption_hold(NULL, NULL);
    bridge *relay = bridge_start(web, subject);
    job_report(task, json_pack("{ss ss}", "name", subject->name, "url", site_url(web)),
               text_format("Editing %s at %s\nCtrl-C stops%s.", subject->name, site_url(web),
                           subject->file ? ", and keeps your edits for the next time" : ""));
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
    viewed_file *file = NULL;
    status result =
        file_is_regular(job_name(task)) ? viewed_file_open(task, &file, err) : resident_find(task, err);
    if (result == STATUS_OK)
        editor_serve(web, &(view_subject){task, file ? viewed_file_name(file) : job_name(task), file});
    site_close(web);
    viewed_file_close(file);
    return result;
}
