/* Sends a request, and reads its reply. */
#include "client/lib/connection_state.h"

#include "base/maths.h"
#include "client/lib/json_value.h"
#include "protocol/compression.h"
#include "protocol/protocol.h"

struct pending_call {
    connection *link;
    request_ticket ticket;
    error refusal; /* Is set for a request that was never sent. */
};

pending_call *pending_call_create(connection *link)
{
    pending_call *call = NEW(pending_call, 1);
    call->link = link;
    return call;
}

void pending_call_destroy(pending_call *call)
{
    requester_cancel(call->link->sender, &call->ticket);
    free(call);
}

void pending_call_start(pending_call *call, writer *request)
{
    write_end_to(request, 1);
    if (call->link->compress && request->open.count)
        write_text(request, "compress", COMPRESSION_NAME);
    write_end_to(request, 0);
    size_t size = writer_size(request);
    uint8_t *bytes = size <= call->link->message_limit ? malloc(ROUTE_WORD_BYTES + size) : NULL;
    call->refusal.code = STATUS_OK;
    if (bytes) {
        writer_gather(request, bytes + ROUTE_WORD_BYTES);
        requester_send(call->link->sender, &call->ticket,
                       (byte_array){bytes, ROUTE_WORD_BYTES + size, ROUTE_WORD_BYTES + size});
    } else {
        error_format(&call->refusal, STATUS_LIMIT,
                     "a message of %zu bytes is past the limit of %zu; split it", size,
                     call->link->message_limit);
    }
    writer_free(request);
}

bool pending_call_is_done(pending_call *call, double seconds)
{
    return call->refusal.code != STATUS_OK || requester_wait(call->link->sender, &call->ticket, seconds);
}

static status reply_parse(reply *answer, error *err)
{
    return message_parse(answer->bytes.items + answer->start, answer->bytes.count - answer->start,
                         &answer->parsed, err);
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
    answer->bytes = plain;
    answer->start = 0;
    return reply_parse(answer, err);
}

static status pending_call_read(const pending_call *call, reply *answer, error *err)
{
    if (call->refusal.code != STATUS_OK)
        return (*err = call->refusal).code;
    if (call->ticket.failure != 0)
        return connection_lost(call->link, call->ticket.failure, err);
    answer->wire_size = answer->bytes.count - answer->start;
    TRY(reply_parse(answer, err));
    TRY(reply_unpack(answer, err));
    return read_error(value_member(&answer->parsed.root, "error"), err);
}

status pending_call_finish(pending_call *call, reply *answer, error *err)
{
    pending_call_is_done(call, INFINITY);
    reply received = {.bytes = call->ticket.message, .start = ROUTE_WORD_BYTES};
    call->ticket.message = (byte_array){0};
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
    ARRAY_FREE(answer->bytes);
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
