/* The commands that describe the daemon. */
#include "client/cli/commands.h"

#define GIBIBYTE 1073741824.0

/* Appends a line to a text, and takes over both. */
static char *text_add_line(char *text, char *line)
{
    char *longer = text_format("%s\n%s", text, line);
    free(text);
    free(line);
    return longer;
}

static const char *member_text(const json_t *record, const char *path)
{
    const char *text = json_text_at(record, path);
    return text ? text : "";
}

static char *scene_describe(const json_t *record)
{
    const char *failure = json_text_at(record, "failure/message");
    return text_format(
        "%s: version %zu, quality %s%s; objects %zu, lights %zu, grids %zu, pages %zu, density "
        "%g%s%s",
        member_text(record, "name"), json_size_at(record, "version", 0), member_text(record, "quality"),
        json_is_true(json_at(record, "paused")) ? ", paused" : "", json_size_at(record, "objects", 0),
        json_size_at(record, "lights", 0), json_size_at(record, "grids", 0), json_size_at(record, "pages", 0),
        json_float_at(record, "density", 0), failure ? "; failed: " : "", failure ? failure : "");
}

static char *scene_describe_fully(const json_t *record)
{
    char *text = scene_describe(record);
    const json_t *warnings = json_at(record, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            text = text_add_line(text,
                                 text_format("warning: %s", json_string_value(json_array_get(warnings, i))));
    return text;
}

static char *daemon_describe(const json_t *record)
{
    const json_t *scenes = json_at(record, "scenes");
    size_t count = json_array_size(scenes);
    char *text =
        text_format("%zu scene%s on %s", count, count == 1 ? "" : "s", member_text(record, "device/name"));
    for (size_t i = 0; i < count; i++)
        text = text_add_line(text, scene_describe(json_array_get(scenes, i)));
    return text;
}

status command_status(job *task, error *err)
{
    json_t *record = NULL;
    TRY(job_connect(task, err));
    TRY(job_ask(task, "status", job_name(task), &record, err));
    job_report(task, record, job_name(task) ? scene_describe_fully(record) : daemon_describe(record));
    return STATUS_OK;
}

status command_devices(job *task, error *err)
{
    json_t *answer = NULL;
    TRY(job_start_daemon(task, err));
    TRY(job_connect(task, err));
    TRY(job_ask(task, "devices", NULL, &answer, err));
    const json_t *devices = json_at(answer, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        json_t *record = json_array_get(devices, i);
        bool is_chosen = json_equal(json_at(record, "index"), json_at(answer, "device/index"));
        json_put(record, "chosen", json_boolean(is_chosen));
        job_report(task, json_incref(record),
                   text_format("%zu: %s (%s, %s), %zu compute units, %.1f GiB%s",
                               json_size_at(record, "index", 0), member_text(record, "name"),
                               member_text(record, "type"), member_text(record, "platform"),
                               json_size_at(record, "compute_units", 0),
                               json_float_at(record, "memory", 0) / GIBIBYTE, is_chosen ? "; chosen" : ""));
    }
    json_decref(answer);
    return STATUS_OK;
}
