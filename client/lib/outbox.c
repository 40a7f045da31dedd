#include "client/lib/outbox.h"

#include "client/lib/retry.h"
#include "lumel.h"

#include <string.h>
#include <uv.h>

/* A transaction, or else a request. */
typedef struct parcel {
    transaction *edits;
    writer request;
    bool is_hint;
} parcel;

typedef ARRAY(parcel) parcel_array;

struct outbox {
    connection *link;
    char *name;
    uv_thread_t thread;

    uv_mutex_t lock;
    uv_cond_t changed;
    parcel_array queued;
    bool sending, stopping;
    outbox_tally tally;
    ARRAY(error) failures;
};

static status parcel_send(outbox *queue, parcel *next, uint64_t *version, error *err)
{
    if (!next->edits)
        return (next->is_hint ? connection_call : retry_call)(queue->link, &next->request, NULL, err);
    if (next->edits->if_version == LUMEL_OWN_VERSION)
        next->edits->if_version = outbox_get_tally(queue).version;
    return remote_edit(queue->link, queue->name, next->edits, version, err);
}

/* True if the daemon is away, and what follows this parcel would wait for it. */
static bool parcel_is_missed(const outbox *queue, const parcel *sent, status result)
{
    return result == STATUS_UNREACHABLE && sent->is_hint && connection_life(queue->link)->patience > 0;
}

static status outbox_deliver(outbox *queue, parcel *next)
{
    error err;
    uint64_t version = 0;
    status result = parcel_send(queue, next, &version, &err);
    uv_mutex_lock(&queue->lock);
    if (result != STATUS_OK && !parcel_is_missed(queue, next, result))
        ARRAY_PUSH(queue->failures, err);
    else if (next->edits)
        queue->tally.version = version;
    uv_mutex_unlock(&queue->lock);
    return result;
}

/* Once the daemon has been given up, the rest of the batch is dropped, so that no backlog builds up. */
static void outbox_deliver_batch(outbox *queue, parcel_array batch)
{
    bool is_away = false, is_given_up = false;
    for (size_t i = 0; i < batch.count; i++) {
        if (!is_given_up && !(is_away && batch.items[i].is_hint)) {
            status result = outbox_deliver(queue, &batch.items[i]);
            is_away = result == STATUS_UNREACHABLE;
            is_given_up = is_away && !parcel_is_missed(queue, &batch.items[i], result);
        }
        uv_mutex_lock(&queue->lock);
        queue->tally.pending -= batch.items[i].edits != NULL;
        uv_mutex_unlock(&queue->lock);
        transaction_destroy(batch.items[i].edits);
        writer_free(&batch.items[i].request);
    }
    ARRAY_FREE(batch);
}

static void outbox_run(void *argument)
{
    outbox *queue = argument;
    uv_mutex_lock(&queue->lock);
    while (queue->queued.count || !queue->stopping) {
        if (queue->queued.count == 0) {
            uv_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        parcel_array batch = queue->queued;
        queue->queued = (parcel_array){0};
        queue->sending = true;
        uv_mutex_unlock(&queue->lock);
        outbox_deliver_batch(queue, batch);
        uv_mutex_lock(&queue->lock);
        queue->sending = false;
        uv_cond_broadcast(&queue->changed);
    }
    uv_mutex_unlock(&queue->lock);
}

outbox *outbox_create(connection *link, const char *name)
{
    outbox *queue = NEW(outbox, 1);
    queue->link = link;
    queue->name = text_copy(name);
    if (uv_mutex_init(&queue->lock) || uv_cond_init(&queue->changed) ||
        uv_thread_create(&queue->thread, outbox_run, queue))
        memory_exhausted();
    return queue;
}

void outbox_destroy(outbox *queue)
{
    uv_mutex_lock(&queue->lock);
    queue->stopping = true;
    uv_mutex_unlock(&queue->lock);
    uv_cond_broadcast(&queue->changed);
    uv_thread_join(&queue->thread);
    uv_cond_destroy(&queue->changed);
    uv_mutex_destroy(&queue->lock);
    ARRAY_FREE(queue->failures);
    free(queue->name);
    free(queue);
}

static void outbox_push(outbox *queue, parcel next)
{
    uv_mutex_lock(&queue->lock);
    ARRAY_PUSH(queue->queued, next);
    queue->tally.pending += next.edits != NULL;
    uv_mutex_unlock(&queue->lock);
    uv_cond_broadcast(&queue->changed);
}

void outbox_send_edits(outbox *queue, transaction *edits)
{
    outbox_push(queue, (parcel){.edits = edits});
}

void outbox_send_request(outbox *queue, writer request)
{
    outbox_push(queue, (parcel){.request = request});
}

void outbox_send_hint(outbox *queue, writer request)
{
    outbox_push(queue, (parcel){.request = request, .is_hint = true});
}

void outbox_flush(outbox *queue)
{
    uv_mutex_lock(&queue->lock);
    while (queue->queued.count || queue->sending)
        uv_cond_wait(&queue->changed, &queue->lock);
    uv_mutex_unlock(&queue->lock);
}

outbox_tally outbox_get_tally(outbox *queue)
{
    uv_mutex_lock(&queue->lock);
    outbox_tally tally = queue->tally;
    uv_mutex_unlock(&queue->lock);
    return tally;
}

status outbox_take_failure(outbox *queue, error *err)
{
    status result = STATUS_OK;
    uv_mutex_lock(&queue->lock);
    if (queue->failures.count) {
        *err = queue->failures.items[0];
        result = err->code;
        memmove(queue->failures.items, queue->failures.items + 1, --queue->failures.count * sizeof *err);
    }
    uv_mutex_unlock(&queue->lock);
    return result;
}
