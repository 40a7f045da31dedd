/* Sends a request, and reads its reply. */
#include "client/lib/connection_state.h"

#include "base/maths.h"
#include "client/lib/json_value.h"
#include "protocol/compression.h"
#include "protocol/protocol.h"

#include <string.h>
#include <uv.h>

enum {
    /* A request is sent as soon as there is a connection, so this is how long the daemon may be away. */
    SEND_TIMEOUT_MS = 3000,
    REPLY_TIMEOUT_MS = 2 * LIMIT_POLL_WAIT_MS,
};

struct pending_call {
    connection *link;
    nng_ctx context;
    nng_aio *operation;
    bool sending;
    int send_waits;
    error refusal; /* of a request that was never sent */

    uv_mutex_t lock;
    uv_cond_t finished;
    bool done;
};

static void pending_call_mark_done(pending_call *call)
{
    uv_mutex_lock(&call->lock);
    call->done = true;
    uv_mutex_unlock(&call->lock);
    uv_cond_signal(&call->finished);
}

/* True if a send has timed out only because another request still fills a slow link. */
static bool pending_call_is_queued(pending_call *call)
{
    return nng_aio_result(call->operation) == NNG_ETIMEDOUT && call->link->pipes > 0 &&
           ++call->send_waits < REPLY_TIMEOUT_MS / SEND_TIMEOUT_MS;
}

/* Runs on one of nng's threads, after the send and again after the receive. */
static void pending_call_advance(void *argument)
{
    pending_call *call = argument;
    bool was_sending = call->sending;
    call->sending = was_sending && pending_call_is_queued(call);
    if (call->sending) {
        nng_ctx_send(call->context, call->operation);
    } else if (was_sending && nng_aio_result(call->operation) == 0) {
        nng_aio_set_msg(call->operation, NULL);
        nng_aio_set_timeout(call->operation, REPLY_TIMEOUT_MS);
        nng_ctx_recv(call->context, call->operation);
    } else {
        pending_call_mark_done(call);
    }
}

pending_call *pending_call_create(connection *link)
{
    pending_call *call = NEW(pending_call, 1);
    call->link = link;
    /* With an open socket, these fail only for want of memory. */
    if (nng_ctx_open(&call->context, link->socket) ||
        nng_aio_alloc(&call->operation, pending_call_advance, call) || uv_mutex_init(&call->lock) ||
        uv_cond_init(&call->finished))
        memory_exhausted();
    return call;
}

void pending_call_destroy(pending_call *call)
{
    nng_aio_stop(call->operation);
    nng_msg_free(nng_aio_get_msg(call->operation));
    nng_aio_free(call->operation);
    nng_ctx_close(call->context);
    uv_cond_destroy(&call->finished);
    uv_mutex_destroy(&call->lock);
    free(call);
}

void pending_call_start(pending_call *call, writer *request)
{
    write_end_to(request, 1);
    if (call->link->compress && request->open.count)
        write_text(request, "compress", COMPRESSION_NAME);
    write_end_to(request, 0);
    size_t size = writer_size(request);
    nng_msg *bytes = NULL;
    call->done = size > call->link->message_limit || nng_msg_alloc(&bytes, size) != 0;
    call->refusal.code = STATUS_OK;
    if (call->done) {
        error_format(&call->refusal, STATUS_LIMIT,
                     "a message of %zu bytes is past the limit of %zu; split it", size,
                     call->link->message_limit);
    } else {
        writer_gather(request, nng_msg_body(bytes));
        call->sending = true;
        call->send_waits = 0;
        nng_aio_set_msg(call->operation, bytes);
        nng_aio_set_timeout(call->operation, SEND_TIMEOUT_MS);
        nng_ctx_send(call->context, call->operation);
    }
    writer_free(request);
}

bool pending_call_is_done(pending_call *call, double seconds)
{
    const double nanoseconds = 1e9;
    uv_mutex_lock(&call->lock);
    if (!call->done && seconds > 0)
        uv_cond_timedwait(&call->finished, &call->lock,
                          (uint64_t)(MIN(seconds, REPLY_TIMEOUT_MS) * nanoseconds));
    bool done = call->done;
    uv_mutex_unlock(&call->lock);
    return done;
}

static status reply_parse(reply *answer, error *err)
{
    return message_parse(nng_msg_body(answer->bytes), nng_msg_len(answer->bytes), &answer->parsed, err);
}

/* Puts the reply that a compressed one holds in its place. */
static status reply_unpack(reply *answer, error *err)
{
    msgpack_object_bin packed = value_bytes(value_member(&answer->parsed.root, COMPRESSION_NAME));
    if (packed.size == 0)
        return STATUS_OK;
    byte_array plain = {0};
    TRY(compression_unpack(packed.ptr, packed.size, LIMIT_BLOB_BYTES, &plain, err));
    reply_free(answer);
    if (nng_msg_alloc(&answer->bytes, plain.count) != 0)
        memory_exhausted();
    memcpy(nng_msg_body(answer->bytes), plain.items, plain.count);
    ARRAY_FREE(plain);
    return reply_parse(answer, err);
}

static status pending_call_read(const pending_call *call, reply *answer, error *err)
{
    if (call->refusal.code != STATUS_OK)
        return (*err = call->refusal).code;
    if (nng_aio_result(call->operation) != 0)
        return connection_lost(call->link, nng_aio_result(call->operation), err);
    answer->wire_size = nng_msg_len(answer->bytes);
    TRY(reply_parse(answer, err));
    TRY(reply_unpack(answer, err));
    return read_error(value_member(&answer->parsed.root, "error"), err);
}

status pending_call_finish(pending_call *call, reply *answer, error *err)
{
    while (!pending_call_is_done(call, INFINITY))
        continue;
    reply received = {.bytes = nng_aio_get_msg(call->operation)};
    nng_aio_set_msg(call->operation, NULL);
    status result = pending_call_read(call, &received, err);
    if (result == STATUS_OK && answer)
        *answer = received;
    else
        reply_free(&received);
    return result;
}

void reply_free(reply *answer)
{
    message_free(&answer->parsed);
    nng_msg_free(answer->bytes);
    answer->bytes = NULL;
}

writer request_begin(const char *type, const char *scene_name)
{
    writer request = {0};
    write_map(&request, NULL);
    write_text(&request, "type", type);
    if (scene_name)
        write_text(&request, "scene", scene_name);
    return request;
}

status connection_call(connection *link, writer *request, reply *answer, error *err)
{
    pending_call *call = pending_call_create(link);
    pending_call_start(call, request);
    status result = pending_call_finish(call, answer, err);
    pending_call_destroy(call);
    return result;
}

status connection_ask(connection *link, json_t *request, json_t **answer, error *err)
{
    if (!request)
        return error_set(err, STATUS_INVALID, "a name in the request is not UTF-8 text");
    writer out = {0};
    write_json(&out, NULL, request);
    json_decref(request);
    reply received;
    TRY(connection_call(link, &out, &received, err));
    if (answer)
        *answer = value_to_json(&received.parsed.root);
    reply_free(&received);
    return STATUS_OK;
}
