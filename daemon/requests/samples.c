#include "daemon/requests/service.h"

#include <inttypes.h>
#include <string.h>

/* The client holds the cursor as opaque bytes. */
typedef struct sample_cursor {
    uint64_t run, place;
} sample_cursor;

typedef struct sample_errand {
    service *state;
    exchange *call;
    sample_cursor cursor;
    blob *chunk; /* At first this is the chunk to import, and afterwards the chunk to send. */
} sample_errand;

static void errand_visit(void *context, job *task)
{
    sample_errand *errand = context;
    service *state = errand->state;
    blob *given = errand->chunk;
    if (given)
        job_import_samples(task, given);
    errand->chunk = given ? NULL : job_save_samples(task, &errand->cursor.place);
    blob_release(given);
    uv_mutex_lock(&state->desk.lock);
    ARRAY_PUSH(state->desk.served, errand);
    uv_mutex_unlock(&state->desk.lock);
    uv_async_send(&state->published);
}

static void errand_send(const open_scene *subject, sample_errand errand)
{
    job_visit(subject->task, errand_visit, memory_copy(&errand, sizeof errand));
}

static void errand_answer(const sample_errand *errand)
{
    writer answer = {0};
    write_map(&answer, NULL);
    if (errand->chunk) {
        write_borrowed(&answer, "data", errand->chunk->data, errand->chunk->size);
        write_bytes(&answer, "cursor", &errand->cursor, sizeof errand->cursor);
    }
    exchange_answer(errand->call, &answer);
}

static void errands_finish(sample_desk *desk, bool answers)
{
    uv_mutex_lock(&desk->lock);
    sample_desk taken = {.served = desk->served};
    desk->served = (sample_desk){0}.served;
    uv_mutex_unlock(&desk->lock);
    for (size_t i = 0; i < taken.served.count; i++) {
        if (answers)
            errand_answer(taken.served.items[i]);
        blob_release(taken.served.items[i]->chunk);
        free(taken.served.items[i]);
    }
    ARRAY_FREE(taken.served);
}

void samples_start(service *state)
{
    if (uv_mutex_init(&state->desk.lock))
        memory_exhausted();
}

void samples_stop(service *state)
{
    errands_finish(&state->desk, false);
    uv_mutex_destroy(&state->desk.lock);
}

void samples_review(service *state)
{
    errands_finish(&state->desk, !state->is_stopping);
}

status samples_get(service *state, open_scene *subject, exchange *call, const msgpack_object *request,
                   error *err)
{
    sample_errand errand = {state, call, {state->run, 0}, NULL};
    const msgpack_object *given = value_member(request, "cursor");
    msgpack_object_bin cursor = value_bytes(given);
    if (!value_is_nil(given) && cursor.size != sizeof errand.cursor)
        return error_set(err, STATUS_INVALID,
                         "the cursor of samples.get must be the bytes of the last reply's");
    if (cursor.size)
        memcpy(&errand.cursor, cursor.ptr, cursor.size);
    if (errand.cursor.run != state->run)
        return error_set(err, STATUS_NOT_FOUND,
                         "the daemon has restarted; get the samples again from the start");
    errand_send(subject, errand);
    return STATUS_OK;
}

/* A paused scene imports nothing, so without a limit its chunks would pile up. */
static status backlog_add(open_scene *subject, size_t size, uint64_t most, error *err)
{
    sample_backlog *backlog = &subject->backlog;
    stream_view view = stream_look(job_stream(subject->task));
    uint64_t dealt_with = (uint64_t)view.progress.pieces_taken + view.progress.pieces_ignored;
    stream_view_release(&view);
    if (dealt_with >= backlog->cleared_at)
        *backlog = (sample_backlog){.cleared_at = dealt_with};
    if (backlog->bytes + size > most)
        return error_set(err, STATUS_LIMIT,
                         "the samples that wait for scene \"%s\" would pass the limit of %" PRIu64
                         " bytes; let it bake, or raise max-arrays",
                         subject->name, most);
    backlog->bytes += size;
    backlog->cleared_at++;
    return STATUS_OK;
}

status samples_put(service *state, open_scene *subject, exchange *call, const msgpack_object *request,
                   error *err)
{
    msgpack_object_bin data = value_bytes(value_member(request, "data"));
    if (data.size == 0)
        return error_set(err, STATUS_INVALID,
                         "samples.put needs \"data\": the bytes of a piece from samples.get");
    TRY(host_memory_check(data.size, "keeping these samples", err));
    TRY(backlog_add(subject, data.size, state->settings->most.array_bytes, err));
    errand_send(subject, (sample_errand){state, call, {0}, blob_copy(data.ptr, data.size)});
    return STATUS_OK;
}
