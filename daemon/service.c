#include "daemon/service.h"

#include "base/clock.h"
#include "base/random_name.h"
#include "daemon/reuse.h"
#include "protocol/edits.h"

#include <string.h>

static void service_on_published(uv_async_t *published)
{
    polls_review(published->data);
    samples_review(published->data);
    checkpointer_review(published->data);
}

static void service_on_sweep(uv_timer_t *timer)
{
    blob_store_sweep(&((service *)timer->data)->store);
}

void service_start(service *state, uv_loop_t *loop, device *compute, const options *settings,
                   const logger *log)
{
    *state = (service){
        .settings = settings, .log = log, .device = device_describe(compute), .started = clock_seconds()};
    if (uv_async_init(loop, &state->published, service_on_published))
        memory_exhausted();
    uv_timer_init(loop, &state->poll_timer);
    uv_timer_init(loop, &state->sweep_timer);
    state->published.data = state->poll_timer.data = state->sweep_timer.data = state;
    uv_timer_start(&state->sweep_timer, service_on_sweep, BLOB_STORE_SWEEP_MS, BLOB_STORE_SWEEP_MS);
    state->run = random_name();
    samples_start(state);
    state->work = scheduler_create(compute, &state->published, log);
    service_reload(state);
}

void service_reload(service *state)
{
    const quotas *most = &state->settings->most;
    state->store.most_bytes = most->array_bytes;
    state->store.most_upload_bytes = most->upload_bytes;
    scheduler_set_quotas(state->work, most);
}

void service_stop(service *state)
{
    /* The server has closed, so parked polls have nobody to answer. */
    ARRAY_FREE(state->polls);
    state->is_stopping = true;
    changes_stop(state);
    checkpointer_stop(state);
    while (state->residents.count)
        resident_close(state, state->residents.items[0]);
    ARRAY_FREE(state->residents);
    scheduler_destroy(state->work);
    samples_stop(state);
    state_folder_close(&state->saver.folder);
    blob_store_free(&state->store);
    uv_close((uv_handle_t *)&state->published, NULL);
    uv_close((uv_handle_t *)&state->poll_timer, NULL);
    uv_close((uv_handle_t *)&state->sweep_timer, NULL);
}

resident *resident_find(const service *state, const char *name)
{
    for (size_t i = 0; i < state->residents.count; i++)
        if (strcmp(state->residents.items[i]->name, name) == 0)
            return state->residents.items[i];
    return NULL;
}

static resident *resident_add(service *state, const char *name, uint64_t identity)
{
    resident *subject = NEW(resident, 1);
    subject->name = text_copy(name);
    subject->latest = scene_create();
    subject->task = job_open(state->work, name);
    subject->book.identity = identity;
    ARRAY_PUSH(state->residents, subject);
    return subject;
}

/* No limit applies, so that a lowered one loses nothing. */
static void resident_recall(service *state, scene_record *record)
{
    resident *subject = resident_add(state, record->name, record->identity);
    scene_release(subject->latest);
    subject->latest = scene_retain(record->content);
    subject->paused = record->paused;
    subject->book.is_written = true;
    subject->book.receipts = record->receipts;
    record->receipts = (receipt_array){0};
    hash_map arrays = {0};
    blob_map_add_scene(&arrays, subject->latest);
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&arrays, entry));)
        if (((blob *)entry->pointer)->size > INLINE_BLOB_BYTES)
            blob_store_add(&state->store, entry->pointer);
    blob_map_free(&arrays);
    checkpointer_recall(state, subject);
}

status service_recall(service *state, error *err)
{
    if (!state->settings->state)
        return STATUS_OK;
    state_folder folder;
    TRY(state_folder_open(state->settings->state, &folder, err));
    checkpointer_start(state, folder);
    journal *disk = NULL;
    scene_record_array found = {0};
    status result = journal_open(&state->saver.folder, &disk, &found, err);
    if (result == STATUS_OK) {
        checkpoint_remove_strays(&folder, &found);
        for (size_t i = 0; i < found.count; i++)
            resident_recall(state, &found.items[i]);
        changes_start(state, disk);
        log_write(state->log, LOG_INFO, "the store in %s holds %zu scene%s", folder.path, found.count,
                  found.count == 1 ? "" : "s");
    }
    for (size_t i = 0; i < found.count; i++)
        scene_record_free(&found.items[i]);
    ARRAY_FREE(found);
    return result;
}

status resident_open(service *state, const char *name, resident **opened, error *err)
{
    if (state->residents.count >= state->settings->most.scenes)
        return error_set(err, STATUS_LIMIT, "the daemon holds its limit of %zu scenes; close one",
                         (size_t)state->settings->most.scenes);
    log_write(state->log, LOG_INFO, "scene \"%s\" is open", name);
    *opened = resident_add(state, name, random_name());
    return STATUS_OK;
}

void resident_update(service *state, resident *subject, const scene *content, bool paused)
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
    if (is_live)
        job_set_scene(subject->task, content, polls_are_watching(state, subject));
    scene_release(subject->latest);
    subject->latest = scene_retain(content);
    if (state->store.has_grown)
        blob_store_collect(&state->store);
}

void resident_close(service *state, resident *subject)
{
    error closed;
    error_format(&closed, STATUS_NOT_FOUND, "scene \"%s\" was closed", subject->name);
    if (!state->is_stopping)
        log_write(state->log, LOG_INFO, "%s", closed.message);
    polls_refuse(state, subject, &closed);
    size_t kept = 0;
    for (size_t i = 0; i < state->residents.count; i++)
        if (state->residents.items[i] != subject)
            state->residents.items[kept++] = state->residents.items[i];
    state->residents.count = kept;
    checkpointer_close(state, subject);
    ARRAY_FREE(subject->book.pending);
    ARRAY_FREE(subject->book.receipts);
    reuse_keep_scene(&state->store, subject->latest);
    scene_release(subject->latest);
    free(subject->name);
    free(subject);
}
