#include "client/cli/view_bridge.h"

#include "protocol/protocol.h"

#include <stdio.h>
#include <uv.h>

enum {
    /* A page keeps one poll out, and beside it an edit or a fetch, a camera and an export. */
    WORKER_COUNT = 4 * SITE_MOST_PAGES,
};

/* How soon a worker that waits for the daemon notices that the bridge is stopping. */
#define GLANCE_SECONDS 0.25

struct bridge {
    nng_socket socket;
    const view_subject *subject;
    uv_thread_t workers[WORKER_COUNT];
    atomic_bool is_stopping;

    uv_mutex_t lock; /* over the job's daemon and link, and these: */
    bool owns_daemon;
    ARRAY(connection *) dead_links; /* other workers may still be calling them */
};

static connection *bridge_link(bridge *relay)
{
    uv_mutex_lock(&relay->lock);
    connection *link = relay->subject->task->link;
    uv_mutex_unlock(&relay->lock);
    return link;
}

/* The new daemon finds the scene in the store. */
static void bridge_replace_daemon(bridge *relay, connection *failed)
{
    job *task = relay->subject->task;
    error err;
    uv_mutex_lock(&relay->lock);
    if (relay->owns_daemon && task->link == failed && !relay->is_stopping) {
        fputs("lumel: the daemon has ended, so another is started\n", stderr);
        private_daemon_stop(task->child);
        task->child = NULL;
        if (job_start_daemon(task, &err) == STATUS_OK && job_connect(task, &err) == STATUS_OK)
            ARRAY_PUSH(relay->dead_links, failed);
    }
    uv_mutex_unlock(&relay->lock);
}

/* The request's map stays open, as the connection may add to it. The reply goes back as it came. */
static status bridge_forward(bridge *relay, const view_call *asked, nng_msg **answer, error *err)
{
    if (asked->request->type != MSGPACK_OBJECT_MAP)
        return error_set(err, STATUS_INVALID, "a request must be a map, not %s",
                         value_type_name(asked->request));
    writer out = {0};
    write_map(&out, NULL);
    msgpack_object_map members = asked->request->via.map;
    for (uint32_t i = 0; i < members.size; i++) {
        write_parsed(&out, NULL, &members.ptr[i].key);
        write_parsed(&out, NULL, &members.ptr[i].val);
    }
    pending_call *call = pending_call_create(asked->link);
    pending_call_start(call, &out);
    bool is_done = false;
    while (!is_done && !relay->is_stopping)
        is_done = pending_call_is_done(call, GLANCE_SECONDS);
    reply received = {0};
    status result = is_done ? pending_call_finish(call, &received, err)
                            : error_set(err, STATUS_UNREACHABLE, "lumel view is stopping");
    pending_call_destroy(call);
    TRY(result);
    if (nng_msg_alloc(answer, 0) ||
        nng_msg_append(*answer, received.bytes.items + received.start, received.bytes.count - received.start))
        memory_exhausted();
    reply_free(&received);
    return STATUS_OK;
}

static nng_msg *reply_gather(writer *out)
{
    nng_msg *bytes = NULL;
    write_end_to(out, 0);
    if (nng_msg_alloc(&bytes, writer_size(out)))
        memory_exhausted();
    writer_gather(out, nng_msg_body(bytes));
    return bytes;
}

static nng_msg *bridge_answer(bridge *relay, nng_msg *request)
{
    view_call call = {relay->subject, .link = bridge_link(relay), .is_stopping = &relay->is_stopping};
    nng_msg *answer = NULL;
    message parsed = {0};
    error err;
    write_map(&call.answer, NULL);
    status result = message_parse(nng_msg_body(request), nng_msg_len(request), &parsed, &err);
    if (result == STATUS_OK) {
        call.request = &parsed.root;
        view_handler *serve = view_handler_for(call.request);
        result = serve ? serve(&call, &err) : bridge_forward(relay, &call, &answer, &err);
    }
    if (result == STATUS_UNREACHABLE)
        bridge_replace_daemon(relay, call.link);
    if (result != STATUS_OK)
        write_error(&call.answer, "error", &err);
    if (!answer)
        answer = reply_gather(&call.answer);
    writer_free(&call.answer);
    message_free(&parsed);
    return answer;
}

static void worker_run(void *argument)
{
    bridge *relay = argument;
    nng_ctx context;
    nng_aio *operation = NULL;
    if (nng_ctx_open(&context, relay->socket))
        return; /* the bridge has stopped already */
    if (nng_aio_alloc(&operation, NULL, NULL))
        memory_exhausted();
    while (!relay->is_stopping) {
        nng_ctx_recv(context, operation);
        nng_aio_wait(operation);
        if (nng_aio_result(operation))
            continue;
        nng_msg *request = nng_aio_get_msg(operation);
        nng_aio_set_msg(operation, bridge_answer(relay, request));
        nng_msg_free(request);
        nng_ctx_send(context, operation);
        nng_aio_wait(operation);
        if (nng_aio_result(operation))
            nng_msg_free(nng_aio_get_msg(operation));
    }
    nng_aio_free(operation);
    nng_ctx_close(context);
}

bridge *bridge_start(const site *web, const view_subject *subject)
{
    bridge *relay = NEW(bridge, 1);
    relay->socket = site_socket(web);
    relay->subject = subject;
    relay->owns_daemon = subject->task->child != NULL;
    if (uv_mutex_init(&relay->lock))
        memory_exhausted();
    for (size_t i = 0; i < WORKER_COUNT; i++)
        if (uv_thread_create(&relay->workers[i], worker_run, relay))
            memory_exhausted();
    return relay;
}

void bridge_stop(bridge *relay)
{
    relay->is_stopping = true;
    nng_close(relay->socket);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        uv_thread_join(&relay->workers[i]);
    for (size_t i = 0; i < relay->dead_links.count; i++)
        connection_close(relay->dead_links.items[i]);
    ARRAY_FREE(relay->dead_links);
    uv_mutex_destroy(&relay->lock);
    free(relay);
}
