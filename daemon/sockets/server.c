#include "daemon/sockets/server.h"

#include "base/clock.h"
#include "base/maths.h"
#include "device/host_memory.h"
#include "protocol/compression.h"

#include <string.h>

enum {
    MOST_ROUTE_BYTES = 8 * ROUTE_WORD_BYTES
};

struct exchange {
    server *front;
    client *peer;
    uint8_t route[MOST_ROUTE_BYTES];
    size_t route_size;
    bool compresses;
    size_t index; /* Its place among the server's unanswered exchanges. */
};

struct server {
    request_handler *handle;
    void *context;
    clients *peers;
    server_traffic traffic;
    ARRAY(exchange *) unanswered;
};

/* Yields 0 if the message has no valid route. */
static size_t route_measure(const byte_array *bytes)
{
    for (size_t end = ROUTE_WORD_BYTES; end <= MIN(bytes->count, MOST_ROUTE_BYTES); end += ROUTE_WORD_BYTES)
        if (bytes->items[end - ROUTE_WORD_BYTES] & ROUTE_END_BIT)
            return end;
    return 0;
}

static void exchange_end(exchange *call, const routed_reply *reply)
{
    server *front = call->front;
    exchange *last = front->unanswered.items[--front->unanswered.count];
    front->unanswered.items[call->index] = last;
    last->index = call->index;
    client_reply(call->peer, reply);
    free(call);
}

static void server_receive(void *context, client *sender, const byte_array *bytes)
{
    server *front = context;
    size_t route_size = route_measure(bytes);
    if (!route_size) {
        client_hang_up(sender);
        return;
    }
    exchange *call = NEW(exchange, 1);
    *call = (exchange){
        .front = front, .peer = sender, .route_size = route_size, .index = front->unanswered.count};
    memcpy(call->route, bytes->items, route_size);
    ARRAY_PUSH(front->unanswered, call);
    rate_add(&front->traffic.requests, 1, clock_seconds());
    rate_add(&front->traffic.bytes_received, bytes->count - route_size, clock_seconds());

    message request = {0};
    error err;
    status result = client_begin_request(sender, &err);
    /* At worst, each byte of a message is a value of its own. */
    if (result == STATUS_OK)
        result = host_memory_check(MIN(bytes->count, LIMIT_MESSAGE_VALUES) * sizeof(msgpack_object),
                                   "decoding the request", &err);
    if (result == STATUS_OK)
        result = message_parse(bytes->items + route_size, bytes->count - route_size, &request, &err);
    call->compresses = result == STATUS_OK && compression_is_asked_for(&request.root);
    if (result == STATUS_OK)
        front->handle(front->context, call, &request.root);
    else
        exchange_refuse(call, &err);
    message_free(&request);
}

server *server_create(uv_loop_t *loop, const server_def *def)
{
    server *front = NEW(server, 1);
    front->handle = def->handle;
    front->context = def->context;
    front->peers = clients_create(loop, &(clients_def){.receive = server_receive,
                                                       .context = front,
                                                       .departed = def->departed,
                                                       .most = def->most,
                                                       .log = def->log});
    return front;
}

void server_close(server *front)
{
    while (front->unanswered.count)
        exchange_end(front->unanswered.items[front->unanswered.count - 1], NULL);
    ARRAY_FREE(front->unanswered);
    clients_close(front->peers);
    free(front);
}

clients *server_clients(const server *front)
{
    return front->peers;
}

server_traffic server_describe(const server *front)
{
    return front->traffic;
}

const server *exchange_server(const exchange *call)
{
    return call->front;
}

client *exchange_client(const exchange *call)
{
    return call->peer;
}

uint64_t exchange_backlog(const exchange *call)
{
    return client_backlog(call->peer);
}

int exchange_peer(const exchange *call)
{
    return client_id(call->peer);
}

bool exchange_is_abandoned(const exchange *call)
{
    return client_has_gone(call->peer);
}

void exchange_answer(exchange *call, writer *answer)
{
    write_end_to(answer, 0);
    if (call->compresses)
        compression_wrap_reply(answer);
    rate_add(&call->front->traffic.bytes_sent, writer_size(answer), clock_seconds());
    exchange_end(call, &(routed_reply){call->route, call->route_size, answer});
    writer_free(answer);
}

void exchange_refuse(exchange *call, const error *err)
{
    writer answer = {0};
    write_map(&answer, NULL);
    write_error(&answer, "error", err);
    exchange_answer(call, &answer);
}
