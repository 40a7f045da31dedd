#include "daemon/server.h"

#include "protocol/compression.h"

#include <nng/protocol/reqrep0/rep.h>

enum {
    SEND_TIMEOUT_MS = 30000,
    /* So that a request is taken at once even while the loop is busy with others. */
    SPARE_EXCHANGES = 4,
};

struct exchange {
    server *front;
    nng_ctx context;
    nng_aio *operation;
    bool sending, compresses;
    nng_pipe peer;
};

typedef ARRAY(exchange *) exchange_array;

struct server {
    nng_socket socket;
    request_handler *handle;
    void *context;
    exchange_array exchanges; /* each listens again once its reply is sent */
    atomic_int listening;

    uv_async_t arrival;
    uv_mutex_t lock;
    exchange_array arrived;
};

static void exchange_listen(exchange *call)
{
    call->sending = false;
    atomic_fetch_add(&call->front->listening, 1);
    nng_aio_set_msg(call->operation, NULL);
    nng_aio_set_timeout(call->operation, NNG_DURATION_INFINITE);
    nng_ctx_recv(call->context, call->operation);
}

/* Runs on one of nng's threads. */
static void exchange_advance(void *argument)
{
    exchange *call = argument;
    server *front = call->front;
    int result = nng_aio_result(call->operation);
    if (call->sending) {
        /* A reply that could not be sent was for a client that is gone. */
        if (result != 0)
            nng_msg_free(nng_aio_get_msg(call->operation));
        exchange_listen(call);
    } else if (result == 0) {
        atomic_fetch_sub(&front->listening, 1);
        uv_mutex_lock(&front->lock);
        ARRAY_PUSH(front->arrived, call);
        uv_mutex_unlock(&front->lock);
        uv_async_send(&front->arrival);
    }
}

static void server_keep_listening(server *front)
{
    for (int spare = atomic_load(&front->listening); spare < SPARE_EXCHANGES; spare++) {
        exchange *call = NEW(exchange, 1);
        call->front = front;
        if (nng_ctx_open(&call->context, front->socket) ||
            nng_aio_alloc(&call->operation, exchange_advance, call))
            memory_exhausted();
        ARRAY_PUSH(front->exchanges, call);
        exchange_listen(call);
    }
}

static void exchange_dispatch(exchange *call)
{
    nng_msg *bytes = nng_aio_get_msg(call->operation);
    nng_aio_set_msg(call->operation, NULL);
    call->peer = nng_msg_get_pipe(bytes);
    message request;
    error err;
    status result = message_parse(nng_msg_body(bytes), nng_msg_len(bytes), &request, &err);
    call->compresses = result == STATUS_OK && compression_is_asked_for(&request.root);
    if (result == STATUS_OK)
        call->front->handle(call->front->context, call, &request.root);
    else
        exchange_refuse(call, &err);
    message_free(&request);
    nng_msg_free(bytes);
}

static void server_on_arrival(uv_async_t *arrival)
{
    server *front = arrival->data;
    uv_mutex_lock(&front->lock);
    exchange_array arrived = front->arrived;
    front->arrived = (exchange_array){0};
    uv_mutex_unlock(&front->lock);
    for (size_t i = 0; i < arrived.count; i++)
        exchange_dispatch(arrived.items[i]);
    ARRAY_FREE(arrived);
    server_keep_listening(front);
}

server *server_create(uv_loop_t *loop, request_handler *handle, void *context)
{
    /* nng counts its own routing header as part of a message. */
    const size_t header_allowance = 64;
    server *front = NEW(server, 1);
    front->handle = handle;
    front->context = context;
    if (nng_rep0_open(&front->socket) || uv_mutex_init(&front->lock) ||
        uv_async_init(loop, &front->arrival, server_on_arrival))
        memory_exhausted();
    front->arrival.data = front;
    nng_socket_set_size(front->socket, NNG_OPT_RECVMAXSZ, LIMIT_MESSAGE_BYTES + header_allowance);
    server_keep_listening(front);
    return front;
}

static void server_free(uv_handle_t *arrival)
{
    server *front = arrival->data;
    uv_mutex_destroy(&front->lock);
    ARRAY_FREE(front->exchanges);
    ARRAY_FREE(front->arrived);
    free(front);
}

void server_close(server *front)
{
    for (size_t i = 0; i < front->exchanges.count; i++) {
        exchange *call = front->exchanges.items[i];
        nng_aio_stop(call->operation);
        nng_msg_free(nng_aio_get_msg(call->operation));
        nng_aio_free(call->operation);
        nng_ctx_close(call->context);
        free(call);
    }
    nng_close(front->socket);
    uv_close((uv_handle_t *)&front->arrival, server_free);
}

nng_socket server_socket(const server *front)
{
    return front->socket;
}

int exchange_peer(const exchange *call)
{
    return nng_pipe_id(call->peer);
}

bool exchange_is_abandoned(const exchange *call)
{
    return nng_socket_id(nng_pipe_socket(call->peer)) < 0;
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
