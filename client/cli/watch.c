#include "client/cli/watch.h"

#include "base/clock.h"
#include "client/cli/advice.h"
#include "client/cli/setup.h"
#include "client/cli/three_way.h"
#include "client/cli/watch_difference.h"
#include "client/cli/watch_files.h"
#include "formats/gltf/scene_file.h"

#include <stdio.h>
#include <string.h>

/* How long files must be left alone before they are read; and before a reading is believed that may be of
 * half a save. docs/commands.md states both. */
#define QUIET_SECONDS 0.1
#define DOUBT_SECONDS 1.0

enum {
    RETRY_MS = 500
};

typedef struct watcher {
    job *task; /* its snapshot is the latest reading */
    watched_files files;
    /* Of the last good reading, which the daemon has. */
    scene *sent;
    text_array warnings;
    file_stamp stamp; /* of the scene file */
} watcher;

static bool watcher_has_new_warnings(const watcher *watch)
{
    return watch->task->warnings.count > watch->warnings.count;
}

/* Reads the scene, and yields true in `is_whole` unless a save was still going on. Half of a glTF file fails
 * to load, but half of an OBJ file is only a smaller scene, and half of a texture only a warning. */
static status watcher_read(watcher *watch, bool *is_whole, error *err)
{
    job *task = watch->task;
    const char *path = watch->files.paths.items[0];
    scene_release(task->snapshot);
    task->snapshot = NULL;
    text_array_free(&task->files);
    text_array_free(&task->warnings);
    task->warnings = text_array_copy(&watch->warnings);

    double start = clock_seconds();
    status result = setup_scene(task, path, QUALITY_NONE, err);
    bool is_doubtful = result == STATUS_OK && watch->sent &&
                       (scene_file_foreign_format(path) || watcher_has_new_warnings(watch));
    *is_whole = !watched_files_add(&watch->files, &task->files, clock_seconds() - start + QUIET_SECONDS) &&
                !watched_files_wait(&watch->files, is_doubtful ? DOUBT_SECONDS : 0);
    return result;
}

/* Reads the scene once its files have come to rest. */
static status watcher_read_save(watcher *watch, error *err)
{
    status result = STATUS_OK;
    for (bool is_whole = false; !is_whole;)
        if (!watched_files_wait(&watch->files, QUIET_SECONDS))
            result = watcher_read(watch, &is_whole, err);
    TRY(result);
    bool is_same_scene_file = memcmp(&watch->stamp, &watch->files.stamps.items[0], sizeof watch->stamp) == 0;
    if (is_same_scene_file && watcher_has_new_warnings(watch))
        return error_set(
            err, STATUS_INVALID,
            "%s: a file that it names is missing or damaged; mend that, or save the scene to go without",
            watch->files.paths.items[0]);
    return STATUS_OK;
}

/* Sends what changed since the last save, so that other clients' edits to other fields stay. */
static status watcher_send_difference(watcher *watch, error *err)
{
    job *task = watch->task;
    file_sync sync = job_sync(task);
    scene_listing earlier;
    text_array conflicts = {0};
    status result = scene_listing_make(watch->sent, &earlier, err);
    if (result == STATUS_OK)
        result = file_sync_merge(&sync, value_array(&earlier.parsed.root),
                                 saves_differ_only_in_places(watch->sent, task->snapshot), &conflicts, err);
    if (result == STATUS_OK)
        job_report_sent(task, sync.version, sync.edit_count);
    text_array_free(&conflicts);
    scene_listing_free(&earlier);
    return result;
}

/* The difference has nothing to apply to if the scene is gone, or another client removed what it needs. */
static status watcher_send(watcher *watch, error *err)
{
    job *task = watch->task;
    if (watch->sent) {
        status result = watcher_send_difference(watch, err);
        if (result != STATUS_NOT_FOUND && result != STATUS_INVALID)
            return result;
        fprintf(stderr, "lumel: %s\nlumel: the scene must become equal to the file again\n", err->message);
    }
    return job_send_snapshot(task, err);
}

static status watcher_send_patiently(watcher *watch, error *err)
{
    status result = watcher_send(watch, err);
    if (result == STATUS_UNREACHABLE)
        fprintf(stderr, "lumel: %s\nlumel: this save will be sent when the daemon is back\n", err->message);
    for (; result == STATUS_UNREACHABLE; result = watcher_send(watch, err))
        uv_sleep(RETRY_MS);
    return result;
}

static status watcher_take_save(watcher *watch, error *err)
{
    job *task = watch->task;
    TRY(watcher_read_save(watch, err));
    advise_on_light(task, task->snapshot);
    TRY(watcher_send_patiently(watch, err));
    scene_release(watch->sent);
    watch->sent = scene_retain(task->snapshot);
    text_array_free(&watch->warnings);
    watch->warnings = text_array_copy(&task->warnings);
    watch->stamp = watch->files.stamps.items[0];
    watched_files_keep(&watch->files, &task->files);
    return STATUS_OK;
}

status watch_scene_file(job *task, const char *path, error *err)
{
    watcher watch = {.task = task};
    watched_files_add(&watch.files, &(text_array){.items = (char **)&path, .count = 1}, 0);
    status result = watcher_take_save(&watch, err);
    while (watch.sent || result == STATUS_INVALID) {
        if (result != STATUS_OK)
            fprintf(stderr, "lumel: %s\nlumel: waiting for the next save%s\n", err->message,
                    watch.sent ? "; the last good scene stays" : "");
        watched_files_wait(&watch.files, INFINITY);
        result = watcher_take_save(&watch, err);
    }
    watched_files_free(&watch.files);
    return result;
}
