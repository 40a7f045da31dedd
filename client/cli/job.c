#include "client/cli/job.h"

#include "client/cli/progress.h"
#include "client/farm/dial.h"
#include "client/lib/retry.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The rest are in bake.json and in `lumel status NAME`. */
enum {
    MOST_PRINTED_WARNINGS = 20,
    /* Of one kind, so that a thousand of them do not hide the others. */
    MOST_PRINTED_ALIKE = 8,
};

void job_disconnect(job *task)
{
    follower_destroy(task->stream);
    connection_close(task->link);
    private_daemon_stop(task->child);
    task->stream = NULL;
    task->link = NULL;
    task->child = NULL;
}

void job_free(job *task)
{
    job_disconnect(task);
    early_export_destroy(task->ahead);
    free(task->store);
    scene_release(task->snapshot);
    text_array_free(&task->warnings);
    json_decref(task->light_warnings);
    json_decref(task->profile);
    text_array_free(&task->files);
    arguments_free(&task->given);
}

const char *job_name(const job *task)
{
    return task->given.operands.count ? task->given.operands.items[0] : NULL;
}

bake_quality job_quality(const job *task, option_id id, bake_quality fallback)
{
    return argument_text(&task->given, id) ? task->given.options[id].choice : fallback;
}

status job_start_daemon(job *task, error *err)
{
    if (arguments_name_daemon(&task->given))
        return STATUS_OK;
    return private_daemon_start(argument_text(&task->given, OPTION_DEVICE), task->store, &task->child, err);
}

connection_def job_connection_def(const job *task, const char *url)
{
    return (connection_def){url, argument_text(&task->given, OPTION_TLS),
                            argument_text(&task->given, OPTION_INSECURE),
                            argument_text(&task->given, OPTION_COMPRESS)};
}

static void absence_tell(double seconds)
{
    fprintf(stderr, "lumel: the daemon has gone; waiting up to %g s for it to come back\n", seconds);
}

status job_connect(job *task, error *err)
{
    const char *url = argument_text(&task->given, OPTION_CONNECT);
    if (task->child)
        TRY(private_daemon_url(task->child, &url, err));
    connection_def def = job_connection_def(task, url);
    TRY(dial_daemon(&def, &task->link, err));
    /* A private daemon that has gone never comes back at its address. */
    if (task->child)
        connection_life(task->link)->patience = 0;
    connection_life(task->link)->on_absence = absence_tell;
    return STATUS_OK;
}

status job_ask(job *task, const char *type, const char *name, json_t **answer, error *err)
{
    json_t *request =
        name ? json_pack("{ss ss}", "type", type, "scene", name) : json_pack("{ss}", "type", type);
    retry attempt = retry_begin(task->link);
    status result;
    do
        result = connection_ask(task->link, json_incref(request), answer, err);
    while (retry_is_due(&attempt, result));
    json_decref(request);
    bool was_closed = attempt.count && result == STATUS_NOT_FOUND && strcmp(type, "close") == 0;
    return was_closed ? STATUS_OK : result;
}

file_sync job_sync(const job *task)
{
    return (file_sync){task->link, job_name(task), task->snapshot,
                       .fate = argument_text(&task->given, OPTION_FORCE) ? EDITS_UNDO : EDITS_REFUSE};
}

status job_send_snapshot(job *task, error *err)
{
    file_sync sync = job_sync(task);
    TRY(file_sync_replace(&sync, err));
    job_report_sent(task, sync.version, sync.edit_count);
    return STATUS_OK;
}

typedef struct waiting {
    job *task;
    progress_display display;
} waiting;

static void waiting_observe(const mirror *light, void *context)
{
    waiting *watch = context;
    if (watch->task->ahead)
        early_export_offer(watch->task->ahead, light->layout);
    progress_show(light, &watch->display);
}

status job_wait(job *task, uint64_t version, bake_quality quality, error *err)
{
    waiting watch = {task, progress_begin(version)};
    status result = follower_wait(task->stream, version, quality, waiting_observe, &watch, err);
    progress_end(&watch.display);
    mirror *light = follower_mirror(task->stream);
    if (light->warnings_changed)
        job_warn_of_light(task);
    mirror_forget_changes(light);
    return result;
}

/* Counts a warning among those that differ from it only in quoted names and in numbers, and returns the
 * count. */
static size_t kinds_count(json_t *kinds, const char *warning)
{
    char *kind = text_copy(warning), *end = kind;
    bool is_quoted = false;
    for (const char *next = warning; *next; next++) {
        is_quoted ^= *next == '\'' || *next == '"';
        if (!is_quoted && *next >= 'a' && *next <= 'z')
            *end++ = *next;
    }
    *end = 0;
    size_t count = json_to_size(json_object_get(kinds, kind), 0) + 1;
    json_object_set_new_nocheck(kinds, kind, json_from_size(count));
    free(kind);
    return count;
}

static void set_add(json_t *set, const text_array *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        json_object_set_new_nocheck(set, texts->items[i], json_true());
}

void job_warn(job *task, const text_array *warnings)
{
    json_t *known = json_object(), *kinds = json_object();
    set_add(known, &task->warnings);
    size_t fresh = 0, printed = 0;
    for (size_t i = 0; i < warnings->count; i++) {
        if (json_object_get(known, warnings->items[i]))
            continue;
        json_object_set_new_nocheck(known, warnings->items[i], json_true());
        ARRAY_PUSH(task->warnings, text_copy(warnings->items[i]));
        fresh++;
        if (printed < MOST_PRINTED_WARNINGS && kinds_count(kinds, warnings->items[i]) <= MOST_PRINTED_ALIKE) {
            fprintf(stderr, "lumel: warning: %s\n", warnings->items[i]);
            printed++;
        }
    }
    if (fresh > printed)
        fprintf(stderr, "lumel: and %zu more warnings, which a bake lists in its bake.json\n",
                fresh - printed);
    json_decref(kinds);
    json_decref(known);
}

void job_warn_of_light(job *task)
{
    const text_array *warnings = &follower_mirror(task->stream)->warnings;
    job_warn(task, warnings);
    if (!task->light_warnings)
        task->light_warnings = json_object();
    set_add(task->light_warnings, warnings);
}

text_array job_standing_warnings(job *task)
{
    job_warn_of_light(task);
    json_t *current = json_object();
    set_add(current, &follower_mirror(task->stream)->warnings);
    text_array standing = {0};
    for (size_t i = 0; i < task->warnings.count; i++) {
        const char *warning = task->warnings.items[i];
        if (json_object_get(current, warning) || !json_object_get(task->light_warnings, warning))
            ARRAY_PUSH(standing, text_copy(warning));
    }
    json_decref(current);
    return standing;
}

void job_warn_once(job *task, char *warning)
{
    job_warn(task, &(text_array){.items = &warning, .count = 1});
    free(warning);
}

void job_report_sent(const job *task, uint64_t version, size_t edit_count)
{
    job_report(task,
               json_pack("{ss sI sI}", "name", job_name(task), "version", (json_int_t)version, "edits",
                         (json_int_t)edit_count),
               text_format("%s is at version %" PRIu64 "; %zu item%s sent", job_name(task), version,
                           edit_count, edit_count == 1 ? "" : "s"));
}

void job_report(const job *task, json_t *record, char *text)
{
    if (argument_text(&task->given, OPTION_JSON))
        json_dumpf(record, stdout, JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
    else
        fputs(text, stdout);
    putchar('\n');
    fflush(stdout);
    json_decref(record);
    free(text);
}
