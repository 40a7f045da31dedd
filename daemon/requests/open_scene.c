#include "daemon/requests/open_scene.h"

#include "base/random_name.h"
#include "daemon/requests/reuse.h"
#include "protocol/edits.h"

#include <string.h>

open_scene *open_scene_find(const service *state, const char *name)
{
    for (size_t i = 0; i < state->scenes.count; i++)
        if (strcmp(state->scenes.items[i]->name, name) == 0)
            return state->scenes.items[i];
    return NULL;
}

static open_scene *open_scene_add(service *state, const char *name, uint64_t identity)
{
    open_scene *subject = NEW(open_scene, 1);
    subject->name = text_copy(name);
    subject->latest = scene_create();
    subject->task = job_open(state->work, name, identity);
    subject->book.identity = identity;
    ARRAY_PUSH(state->scenes, subject);
    return subject;
}

/* The scene's checkpoints are not read, since they may be what caused the crashes. */
static void open_scene_hold_back(const service *state, open_scene *subject)
{
    error failure;
    error_format(
        &failure, STATUS_DEVICE,
        "lumeld crashed repeatedly while baking this version, so it is held back; edit the scene, or "
        "resume it to try again");
    log_write(state->log, LOG_ERROR, "scene \"%s\": %s", subject->name, failure.message);
    subject->is_held_back = true;
    job_set_paused(subject->task, subject->paused);
    stream_fail(job_stream(subject->task), scene_version(subject->latest), &failure);
}

void open_scene_release_hold(service *state, open_scene *subject)
{
    if (!subject->is_held_back)
        return;
    subject->is_held_back = false;
    crash_record_forgive(state->crashes, subject->book.identity);
    stream_clear_failure(job_stream(subject->task));
    job_set_scene(subject->task, subject->latest, false);
}

void open_scene_recall(service *state, scene_record *record)
{
    open_scene *subject = open_scene_add(state, record->name, record->identity);
    scene_release(subject->latest);
    subject->latest = scene_retain(record->content);
    subject->paused = record->paused;
    subject->book.is_written = true;
    subject->book.unexported = record->unexported;
    subject->term.ms = record->lease_ms;
    subject->book.receipts = record->receipts;
    record->receipts = (receipt_array){0};
    hash_map arrays = {0};
    blob_map_add_scene(&arrays, subject->latest);
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&arrays, entry));)
        if (((blob *)entry->pointer)->size > INLINE_BLOB_BYTES)
            blob_store_add(&state->store, entry->pointer);
    blob_map_free(&arrays);
    if (crash_record_holds_back(state->crashes, record->identity))
        open_scene_hold_back(state, subject);
    else
        checkpointer_recall(state, subject);
}

status open_scene_create(service *state, const char *name, open_scene **opened, error *err)
{
    if (state->scenes.count >= state->settings->most.scenes)
        return error_set(err, STATUS_LIMIT, "the daemon holds its limit of %zu scenes; close one",
                         (size_t)state->settings->most.scenes);
    log_write(state->log, LOG_INFO, "scene \"%s\" is open", name);
    *opened = open_scene_add(state, name, random_name());
    return STATUS_OK;
}

void open_scene_update(service *state, open_scene *subject, const scene *content, bool paused)
{
    bool is_live = subject->marks.presence == LIGHT_LIVE;
    if (paused != subject->paused) {
        subject->paused = paused;
        if (is_live)
            job_set_paused(subject->task, paused);
        polls_review(state);
    }
    if (content == subject->latest)
        return;
    subject->is_held_back = false;
    if (is_live)
        job_set_scene(subject->task, content, polls_are_watching(state, subject));
    scene_release(subject->latest);
    subject->latest = scene_retain(content);
    polls_review(state);
    if (state->store.has_grown)
        blob_store_collect(&state->store);
}

void open_scene_close(service *state, open_scene *subject)
{
    error closed;
    error_format(&closed, STATUS_NOT_FOUND, "scene \"%s\" was closed", subject->name);
    if (!state->is_stopping)
        log_write(state->log, LOG_INFO, "%s", closed.message);
    polls_refuse(state, subject, &closed);
    size_t kept = 0;
    for (size_t i = 0; i < state->scenes.count; i++)
        if (state->scenes.items[i] != subject)
            state->scenes.items[kept++] = state->scenes.items[i];
    state->scenes.count = kept;
    checkpointer_close(state, subject);
    lease_free(&subject->term);
    version_log_free(&subject->history);
    ARRAY_FREE(subject->book.pending);
    ARRAY_FREE(subject->book.receipts);
    reuse_keep_scene(&state->store, subject->latest);
    scene_release(subject->latest);
    free(subject->name);
    free(subject);
}
