/* The commands that describe the daemon. */
#include "client/cli/commands.h"

#include "client/cli/profile.h"

#include <string.h>

#define GIBIBYTE 1073741824.0

/* Appends a line to a text, and takes over both. */
static char *text_add_line(char *text, char *line)
{
    char *longer = text_format("%s\n%s", text, line);
    free(text);
    free(line);
    return longer;
}

/* Takes over the text, and appends a size such as "12.5 MiB" and then `after`. */
static char *text_add_size(char *text, double bytes, const char *after)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    const double step = 1024, most_shown = 999.5;
    size_t unit = 0;
    for (; bytes >= most_shown && unit + 1 < COUNT_OF(units); unit++)
        bytes /= step;
    char *longer = text_format("%s%.3g %s%s", text, bytes, units[unit], after);
    free(text);
    return longer;
}

static const char *member_text(const json_t *record, const char *path)
{
    const char *text = json_text_at(record, path);
    return text ? text : "";
}

static char *scene_describe(const json_t *record)
{
    char *text = text_format(
        "%s: version %zu%s, quality %s%s; objects %zu, lights %zu, grids %zu, pages %zu, density %g; ",
        member_text(record, "name"), json_size_at(record, "version", 0),
        json_is_true(json_at(record, "unexported")) ? " (edits not exported)" : "",
        member_text(record, "quality"), json_is_true(json_at(record, "paused")) ? ", paused" : "",
        json_size_at(record, "objects", 0), json_size_at(record, "lights", 0),
        json_size_at(record, "grids", 0), json_size_at(record, "pages", 0),
        json_float_at(record, "density", 0));
    const char *failure = json_text_at(record, "failure/message");
    char *ending =
        text_format(" on the device%s%s%s", json_is_true(json_at(record, "evicted")) ? " (evicted)" : "",
                    failure ? "; failed: " : "", failure ? failure : "");
    text = text_add_size(text, json_float_at(record, "memory", 0), ending);
    free(ending);
    return text;
}

/* There may be a warning for each object, so the text grows in place. */
static char *scene_describe_fully(const json_t *record)
{
    char *head = scene_describe(record);
    if (json_is_true(json_at(record, "compiling")))
        head = text_add_line(head, text_copy("the driver is compiling the kernels"));
    byte_array text = {(uint8_t *)head, strlen(head), strlen(head)};
    const json_t *warnings = json_at(record, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        if (!warning)
            continue;
        byte_array_append(&text, "\nwarning: ", strlen("\nwarning: "));
        byte_array_append(&text, warning, strlen(warning));
    }
    ARRAY_PUSH(text, '\0');
    return (char *)text.items;
}

static char *memory_describe(const json_t *memory)
{
    char *text = text_add_size(text_copy("memory      "), json_float_at(memory, "device", 0), " of ");
    text = text_add_size(text, json_float_at(memory, "device_limit", 0), " on the device; ");
    text = text_add_size(text, json_float_at(memory, "arrays", 0), " of arrays, ");
    text = text_add_size(text, json_float_at(memory, "parked", 0), " of parked samples, ");
    return text_add_size(text, json_float_at(memory, "process", 0), " in the process");
}

static char *throughput_describe(const json_t *rates)
{
    const double million = 1e6, percent = 100;
    char *text = text_format(
        "throughput  device %.0f%% busy; each second %.1f million rays, %.0f edits, %.0f requests, ",
        json_float_at(rates, "busy", 0) * percent, json_float_at(rates, "rays", 0) / million,
        json_float_at(rates, "edits", 0), json_float_at(rates, "requests", 0));
    text = text_add_size(text, json_float_at(rates, "bytes_received", 0), " in, ");
    return text_add_size(text, json_float_at(rates, "bytes_sent", 0), " out");
}

static char *history_describe(const json_t *record)
{
    const size_t minute = 60, hour = 60 * minute, day = 24 * hour;
    size_t seconds = (size_t)json_float_at(record, "uptime", 0);
    return text_format(
        "daemon      %s, up %zud %02zu:%02zu:%02zu; edits %zu, evictions %zu, device failures %zu",
        member_text(record, "release"), seconds / day, seconds % day / hour, seconds % hour / minute,
        seconds % minute, json_size_at(record, "totals/edits", 0),
        json_size_at(record, "totals/evictions", 0), json_size_at(record, "totals/device_failures", 0));
}

static char *daemon_describe(const json_t *record)
{
    const json_t *scenes = json_at(record, "scenes");
    size_t count = json_array_size(scenes);
    char *text = text_format(
        "%zu scene%s on %s%s", count, count == 1 ? "" : "s", member_text(record, "device/name"),
        json_is_true(json_at(record, "compiling")) ? ", whose driver is compiling the kernels" : "");
    for (size_t i = 0; i < count; i++)
        text = text_add_line(text, scene_describe(json_array_get(scenes, i)));
    text = text_add_line(text, text_copy(""));
    text = text_add_line(text, memory_describe(json_at(record, "memory")));
    text = text_add_line(text, text_format("clients     %zu of %zu; waiting polls %zu",
                                           json_array_size(json_at(record, "clients")),
                                           json_size_at(record, "limits/clients", 0),
                                           json_size_at(record, "polls", 0)));
    text = text_add_line(text, throughput_describe(json_at(record, "throughput")));
    return text_add_line(text, history_describe(record));
}

status command_status(job *task, error *err)
{
    json_t *record = NULL;
    if (argument_text(&task->given, OPTION_PROFILE) && !job_name(task))
        return error_set(err, STATUS_INVALID, "--profile needs the name of a scene");
    TRY(job_connect(task, err));
    TRY(job_ask(task, "status", job_name(task), &record, err));
    job_report(task, record, job_name(task) ? scene_describe_fully(record) : daemon_describe(record));
    TRY(profile_fetch(task, job_name(task), err));
    profile_report(task);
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
