#include "daemon/sockets/server.h"

#include "base/clock.h"
#include "daemon/sockets/reaper_watch.h"
#include "protocol/compression.h"

#include <nng/protocol/reqrep0/rep.h>

enum {
    SEND_TIMEOUT_MS = 120000,
    /* So that a request is taken at once even while the loop is busy with others. */
    SPARE_EXCHANGES = 4,
    /* Those that a crowd left behind are freed. */
    MOST_SPARE_EXCHANGES = 64,
    /* About what an exchange costs, apart from its reply. */
    EXCHANGE_BYTES = 4096,
};

struct exchange {
    server *front;
    nng_ctx context;
    nng_aio *operation;
    bool sending, compresses;
    nng_pipe peer;
    int64_t backlog; /* its part of the peer's */
    size_t place;    /* among the server's exchanges */
};

typedef ARRAY(exchange *) exchange_array;

struct server {
    nng_socket socket;
    request_handler *handle;
    void *context;
    clients *peers;
    server_traffic traffic;
    exchange_array exchanges; /* each listens again once its reply is sent */
    atomic_int listening;

    uv_async_t arrival;
    uv_mutex_t lock;
    exchange_array arrived, retired;
};

static void exchange_listen(exchange *call)
{
    call->sending = false;
    atomic_fetch_add(&call->front->listening, 1);
    nng_aio_set_msg(call->operation, NULL);
    nng_aio_set_timeout(call->operation, NNG_DURATION_INFINITE);
    nng_ctx_recv(call->context, call->operation);
}

static void exchange_set_backlog(exchange *call, int64_t bytes)
{
    clients_note_backlog(call->front->peers, call->peer, bytes - call->backlog);
    call->backlog = bytes;
}

static void exchange_hand_to_loop(exchange *call, exchange_array *list)
{
    server *front = call->front;
    uv_mutex_lock(&front->lock);
    ARRAY_PUSH(*list, call);
    uv_mutex_unlock(&front->lock);
    uv_async_send(&front->arrival);
}

/* A client that missed a reply would wait for ever, so it is told in the only way left. */
static void exchange_end_send(exchange *call, int result)
{
    if (result != 0)
        nng_msg_free(nng_aio_get_msg(call->operation));
    if (result == NNG_ETIMEDOUT)
        nng_pipe_close(call->peer);
    nng_aio_set_msg(call->operation, NULL);
    exchange_set_backlog(call, 0);
    if (atomic_load(&call->front->listening) < MOST_SPARE_EXCHANGES)
        exchange_listen(call);
    else
        exchange_hand_to_loop(call, &call->front->retired);
}

/* Runs on one of nng's threads. */
static void exchange_advance(void *argument)
{
    exchange *call = argument;
    int result = nng_aio_result(call->operation);
    if (call->sending) {
        exchange_end_send(call, result);
    } else if (result == 0) {
        atomic_fetch_sub(&call->front->listening, 1);
        exchange_hand_to_loop(call, &call->front->arrived);
    }
}

static void exchange_destroy(exchange *call)
{
    nng_aio_stop(call->operation);
    nng_msg_free(nng_aio_get_msg(call->operation));
    nng_aio_free(call->operation);
    nng_ctx_close(call->context);
    free(call);
}

static void exchange_retire(exchange *call)
{
    exchange_array *all = &call->front->exchanges;
    all->items[call->place] = all->items[--all->count];
    all->items[call->place]->place = call->place;
    exchange_destroy(call);
}

static void server_keep_listening(server *front)
{
    for (int spare = atomic_load(&front->listening); spare < SPARE_EXCHANGES; spare++) {
        exchange *call = NEW(exchange, 1);
        call->front = front;
        if (nng_ctx_open(&call->context, front->socket) ||
            nng_aio_alloc(&call->operation, exchange_advance, call))
            memory_exhausted();
        call->place = front->exchanges.count;
        ARRAY_PUSH(front->exchanges, call);
        exchange_listen(call);
    }
}

static void exchange_dispatch(exchange *call)
{
    nng_msg *bytes = nng_aio_get_msg(call->operation);
    nng_aio_set_msg(call->operation, NULL);
    call->peer = nng_msg_get_pipe(bytes);
    server *front = call->front;
    rate_add(&front->traffic.requests, 1, clock_seconds());
    rate_add(&front->traffic.bytes_received, nng_msg_len(bytes), clock_seconds());
    exchange_set_backlog(call, EXCHANGE_BYTES);
    message request = {0};
    error err;
    status result = clients_admit(front->peers, call->peer, &err);
    if (result == STATUS_OK)
        result = message_parse(nng_msg_body(bytes), nng_msg_len(bytes), &request, &err);
    call->compresses = result == STATUS_OK && compression_is_asked_for(&request.root);
    if (result == STATUS_OK)
        front->handle(front->context, call, &request.root);
    else
        exchange_refuse(call, &err);
    message_free(&request);
    nng_msg_free(bytes);
}

static void server_on_arrival(uv_async_t *arrival)
{
    server *front = arrival->data;
    uv_mutex_lock(&front->lock);
    exchange_array arrived = front->arrived, retired = front->retired;
    front->arrived = front->retired = (exchange_array){0};
    uv_mutex_unlock(&front->lock);
    for (size_t i = 0; i < arrived.count; i++)
        exchange_dispatch(arrived.items[i]);
    for (size_t i = 0; i < retired.count; i++)
        exchange_retire(retired.items[i]);
    ARRAY_FREE(arrived);
    ARRAY_FREE(retired);
    server_keep_listening(front);
}

server *server_create(uv_loop_t *loop, const server_def *def)
{
    /* nng counts its own routing header as part of a message. */
    const size_t header_allowance = 64;
    server *front = NEW(server, 1);
    front->handle = def->handle;
    front->context = def->context;
    if (nng_rep0_open(&front->socket) || uv_mutex_init(&front->lock) ||
        uv_async_init(loop, &front->arrival, server_on_arrival))
        memory_exhausted();
    front->arrival.data = front;
    nng_socket_set_size(front->socket, NNG_OPT_RECVMAXSZ, def->most->message_bytes + header_allowance);
    front->peers = clients_create(front->socket, def->departed, def->log);
    clients_set_limit(front->peers, def->most->clients);
    server_keep_listening(front);
    return front;
}

static void server_free(uv_handle_t *arrival)
{
    server *front = arrival->data;
    uv_mutex_destroy(&front->lock);
    ARRAY_FREE(front->exchanges);
    ARRAY_FREE(front->arrived);
    ARRAY_FREE(front->retired);
    clients_destroy(front->peers);
    free(front);
}

bool server_close(server *front)
{
    for (size_t i = 0; i < front->exchanges.count; i++)
        exchange_destroy(front->exchanges.items[i]);
    if (!reaper_close_socket(front->socket))
        return false;
    uv_close((uv_handle_t *)&front->arrival, server_free);
    return true;
}

nng_socket server_socket(const server *front)
{
    return front->socket;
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

uint64_t exchange_backlog(const exchange *call)
{
    return clients_backlog(call->front->peers, call->peer);
}

int exchange_peer(const exchange *call)
{
    return nng_pipe_id(call->peer);
}

bool exchange_is_abandoned(const exchange *call)
{
    return !clients_has(call->front->peers, call->peer);
}

void exchange_answer(exchange *call, writer *answer)
{
    write_end_to(answer, 0);
    if (call->compresses)
        compression_wrap_reply(answer);
    nng_msg *bytes = NULL;
    if (nng_msg_alloc(&bytes, writer_size(answer)) != 0)
        memory_exhausted();
    writer_gather(answer, nng_msg_body(bytes));
    writer_free(answer);
    rate_add(&call->front->traffic.bytes_sent, nng_msg_len(bytes), clock_seconds());
    exchange_set_backlog(call, EXCHANGE_BYTES + (int64_t)nng_msg_len(bytes));
    call->sending = true;
    nng_aio_set_msg(call->operation, bytes);
    nng_aio_set_timeout(call->operation, SEND_TIMEOUT_MS);
    nng_ctx_send(call->context, call->operation);
}

void exchange_refuse(exchange *call, const error *err)
{
    writer answer = {0};
    write_map(&answer, NULL);
    write_error(&answer, "error", err);
    exchange_answer(call, &answer);
}
