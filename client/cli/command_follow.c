/* The command that prints a resident scene's stream. */
#include "client/cli/commands.h"

#include "scene/fields.h"

#include <inttypes.h>
#include <stdio.h>

static void change_print(const json_t *change)
{
    const size_t most_named = 12;
    const json_t *items = json_at(change, "items");
    size_t named = MIN(json_array_size(items), most_named);
    size_t count = json_size_at(change, "count", 0);
    printf("version %zu%s", json_size_at(change, "version", 0), count ? "" : " changed nothing");
    for (size_t i = 0; i < named; i++) {
        const json_t *item = json_array_get(items, i);
        const char *verb = json_text_at(item, "change");
        const char *kind = json_text_at(item, "kind");
        if (verb && kind)
            printf("%s %s %s", i ? "," : "", verb, kind);
        if (json_text_at(item, "id"))
            printf(" \"%s\"", json_text_at(item, "id"));
    }
    if (count > named)
        printf(", and %zu more", count - named);
    putchar('\n');
}

/* `before` is the mirror as it was; only its totals are read. */
static void update_report(const job *task, const mirror *light, const mirror *before, json_t *changes)
{
    const float percent = 100;
    const bake_progress *progress = &light->progress;
    uint64_t tiles = light->tile_total - before->tile_total;
    uint64_t probes = light->probe_total - before->probe_total;
    uint64_t bytes = light->byte_total - before->byte_total;
    const char *failure = light->failure.code == STATUS_OK ? NULL : light->failure.message;
    char *stage = progress->quality >= light->goal
                      ? text_copy(quality_names[progress->quality])
                      : text_format("%.0f%% of the way to %s", progress->fraction * percent,
                                    quality_names[progress->quality + 1]);
    for (size_t i = 0; !argument_text(&task->given, OPTION_JSON) && i < json_array_size(changes); i++)
        change_print(json_array_get(changes, i));
    job_report(
        task,
        json_pack("{sI ss so sb sI sI sI sI sb ss* sO}", "version", (json_int_t)progress->version, "quality",
                  quality_names[progress->quality], "fraction", json_from_float(progress->fraction), "layout",
                  light->layout_changed, "tiles", (json_int_t)tiles, "probes", (json_int_t)probes, "bytes",
                  (json_int_t)bytes, "rays", (json_int_t)progress->rays, "paused", light->paused, "failure",
                  failure, "changes", changes),
        text_format("version %" PRIu64 ": %s; %s%" PRIu64 " tiles, %" PRIu64 " probes, %" PRIu64
                    " bytes%s%s%s",
                    progress->version, stage, light->layout_changed ? "layout, " : "", tiles, probes, bytes,
                    light->paused ? "; paused" : "", failure ? "; failed: " : "", failure ? failure : ""));
    free(stage);
}

static status stream_print(job *task, json_t *changes, error *err)
{
    bake_quality until = job_quality(task, OPTION_UNTIL, QUALITY_NONE);
    mirror *light = follower_mirror(task->stream);
    for (;;) {
        mirror before = *light;
        bool updated = false;
        status result = follower_update(task->stream, INFINITY, &updated, err);
        if (result == STATUS_NOT_FOUND && before.byte_total > 0)
            return STATUS_OK; /* it was closed */
        TRY(result);
        if (!updated)
            continue;
        update_report(task, light, &before, changes);
        json_array_clear(changes);
        if (light->warnings_changed)
            job_warn_of_light(task);
        mirror_forget_changes(light);
        if (until == QUALITY_NONE || light->progress.version < light->scene_version)
            continue;
        if (light->failure.code != STATUS_OK)
            return (*err = light->failure).code;
        if (light->complete && light->held.quality >= MIN(until, light->goal))
            return STATUS_OK;
    }
}

status command_watch(job *task, error *err)
{
    TRY(job_connect(task, err));
    task->stream = follower_create(task->link, job_name(task), QUALITY_NONE);
    json_t *changes = json_array();
    follower_collect_changes(task->stream, changes);
    status result = stream_print(task, changes, err);
    json_decref(changes);
    return result;
}
