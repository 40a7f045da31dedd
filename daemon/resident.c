#include "daemon/resident.h"

#include "base/random_name.h"
#include "daemon/reuse.h"
#include "protocol/edits.h"

#include <string.h>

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

void resident_recall(service *state, scene_record *record)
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
