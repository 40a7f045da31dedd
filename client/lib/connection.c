#include "client/lib/connection.h"

#include "base/environment.h"
#include "base/maths.h"
#include "base/random_name.h"
#include "client/lib/json_value.h"
#include "protocol/compression.h"
#include "protocol/protocol.h"
#include "transport/tls.h"
#include "transport/url.h"

#include <nng/protocol/reqrep0/req.h>
#include <string.h>
#include <uv.h>

enum {
    /* A request is sent as soon as there is a connection, so this is how long the daemon may be away. */
    SEND_TIMEOUT_MS = 3000,
    REPLY_TIMEOUT_MS = 2 * LIMIT_POLL_WAIT_MS,
    REDIAL_FIRST_MS = 50,
    REDIAL_LONGEST_MS = 1000,
    LONGEST_GREETING_SECONDS = 10,
    USUAL_PATIENCE_SECONDS = 60,
    /* The system would try a machine that is switched off for minutes. */
    DIAL_TIMEOUT_MS = 10000,
};

struct connection {
    nng_socket socket;
    char *url, *tls;
    bool compress, takes_parts;
    size_t message_limit;
    atomic_uint readers;
    atomic_int pipes;
    daemon_life life;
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

static status connection_lost(const connection *link, int cause, error *err)
{
    return error_set(err, STATUS_UNREACHABLE,
                     "no daemon answers at %s (%s); start lumeld, or name another URL", link->url,
                     nng_strerror(cause));
}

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

uint32_t connection_new_reader(connection *link)
{
    return atomic_fetch_add(&link->readers, 1) + 1;
}

bool connection_takes_parts(const connection *link)
{
    return link->takes_parts;
}

bool connection_is_network(const connection *link)
{
    return url_kind_of(link->url) != URL_IPC;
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

daemon_life *connection_life(connection *link)
{
    return &link->life;
}

static status life_begin(daemon_life *life, error *err)
{
    char *given = environment_variable("LUMEL_PATIENCE");
    char *end = NULL;
    life->sender = random_name();
    life->patience = given ? strtod(given, &end) : USUAL_PATIENCE_SECONDS;
    bool is_valid = !given || (*end == '\0' && life->patience >= 0);
    free(given);
    return is_valid ? STATUS_OK
                    : error_set(err, STATUS_INVALID,
                                "LUMEL_PATIENCE must be a number of seconds, such as 60 or 0");
}

static void life_note_greeting(daemon_life *life, const msgpack_object *greeting)
{
    life->run = member_unsigned(greeting, "run");
    if (!value_is_true(value_member(greeting, "durable")))
        life->patience = 0;
}

static writer hello_request(void)
{
    writer hello = request_begin("hello", NULL);
    write_unsigned(&hello, "protocol", PROTOCOL_VERSION);
    return hello;
}

status connection_greet_again(connection *link, error *err)
{
    writer hello = hello_request();
    reply answer;
    TRY(connection_call(link, &hello, &answer, err));
    life_note_greeting(&link->life, &answer.parsed.root);
    reply_free(&answer);
    return STATUS_OK;
}

/* Yields false, and hangs up, if the daemon is silent for that long. */
static bool connection_greet(connection *link, nng_dialer dialer, double seconds, status *result, error *err)
{
    writer hello = hello_request();
    pending_call *call = pending_call_create(link);
    pending_call_start(call, &hello);
    bool answered = pending_call_is_done(call, seconds);
    reply answer = {0};
    if (answered && (*result = pending_call_finish(call, &answer, err)) == STATUS_OK) {
        const msgpack_object *limits = value_member(&answer.parsed.root, "limits");
        link->message_limit = member_unsigned(limits, "message_bytes");
        life_note_greeting(&link->life, &answer.parsed.root);
        link->takes_parts = member_unsigned(limits, "parts") > 0;
    }
    reply_free(&answer);
    pending_call_destroy(call);
    if (!answered)
        nng_dialer_close(dialer);
    return answered;
}

static status connection_refuse_url(const connection *link, error *err)
{
    return error_set(
        err, STATUS_UNREACHABLE,
        "\"%s\" is not a daemon's URL; write one as ipc:///path/to/socket or tls+tcp://HOST:PORT", link->url);
}

static status connection_blame_dial(const connection *link, int cause, error *err)
{
    if (cause == NNG_EINVAL || cause == NNG_ENOTSUP)
        return connection_refuse_url(link, err);
    /* nng does not say which end gave up the handshake. */
    bool was_refused = cause == NNG_ECRYPTO || cause == NNG_EPEERAUTH || cause == NNG_ECONNSHUT ||
                       cause == NNG_ECONNRESET || cause == NNG_EPROTO || cause == NNG_ECLOSED;
    if (was_refused && url_kind_of(link->url) == URL_TLS)
        return error_set(err, STATUS_UNREACHABLE,
                         "the TLS handshake with %s failed; the node's certificate and the one in %s must be "
                         "from one authority and in date, and the node's must name this host",
                         link->url, link->tls);
    if (was_refused && connection_is_network(link))
        return error_set(err, STATUS_UNREACHABLE, "%s hung up; if it listens with TLS, write tls+tcp://",
                         link->url);
    return connection_lost(link, cause, err);
}

typedef struct dial_deadline {
    nng_dialer dialer;
    nng_aio *timer;
} dial_deadline;

static void dial_deadline_pass(void *argument)
{
    dial_deadline *deadline = argument;
    if (nng_aio_result(deadline->timer) == 0)
        nng_dialer_close(deadline->dialer);
}

/* The result is nng's. */
static int dialer_start_in_time(nng_dialer dialer)
{
    dial_deadline deadline = {.dialer = dialer};
    if (nng_aio_alloc(&deadline.timer, dial_deadline_pass, &deadline))
        memory_exhausted();
    nng_sleep_aio(DIAL_TIMEOUT_MS, deadline.timer);
    int cause = nng_dialer_start(dialer, 0);
    nng_aio_stop(deadline.timer);
    if (nng_aio_result(deadline.timer) == 0)
        cause = NNG_ETIMEDOUT;
    nng_aio_free(deadline.timer);
    return cause;
}

static status connection_dial(connection *link, nng_dialer *dialer, error *err)
{
    int cause = nng_dialer_create(dialer, link->socket, link->url);
    if (!cause && url_kind_of(link->url) == URL_TLS && tls_secure_dialer(*dialer, link->url, link->tls, err))
        return error_wrap(err, "%s", link->url);
    if (!cause)
        cause = dialer_start_in_time(*dialer);
    return cause ? connection_blame_dial(link, cause, err) : STATUS_OK;
}

static void connection_count_pipe(nng_pipe pipe, nng_pipe_ev event, void *argument)
{
    (void)pipe;
    ((connection *)argument)->pipes += event == NNG_PIPE_EV_ADD_PRE ? 1 : -1;
}

static status connection_establish(connection *link, error *err)
{
    int cause = nng_req0_open(&link->socket);
    if (cause)
        return connection_lost(link, cause, err);
    /* A request must never be sent twice: a restarted daemon would take it for a new one. */
    nng_socket_set_ms(link->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    nng_socket_set_ms(link->socket, NNG_OPT_RECONNMINT, REDIAL_FIRST_MS);
    nng_socket_set_ms(link->socket, NNG_OPT_RECONNMAXT, REDIAL_LONGEST_MS);
    nng_socket_set_size(link->socket, NNG_OPT_RECVMAXSZ, 0);
    nng_pipe_notify(link->socket, NNG_PIPE_EV_ADD_PRE, connection_count_pipe, link);
    nng_pipe_notify(link->socket, NNG_PIPE_EV_REM_POST, connection_count_pipe, link);
    /* A listener that has stalled takes connections and never reads them, until the daemon replaces it. */
    for (int seconds = 1; seconds <= LONGEST_GREETING_SECONDS; seconds++) {
        nng_dialer dialer;
        TRY(connection_dial(link, &dialer, err));
        status result = STATUS_OK;
        if (connection_greet(link, dialer, seconds, &result, err))
            return result;
    }
    return connection_lost(link, NNG_ETIMEDOUT, err);
}

static bool variable_is_on(const char *name)
{
    char *value = environment_variable(name);
    bool is_on = value && strcmp(value, "1") == 0;
    free(value);
    return is_on;
}

static status connection_admit(const connection *link, bool insecure, error *err)
{
    if (url_kind_of(link->url) == URL_UNKNOWN)
        return connection_refuse_url(link, err);
    if (url_kind_of(link->url) == URL_PLAIN && !insecure)
        return error_set(
            err, STATUS_INVALID,
            "%s is plain tcp, which anyone on the network can read and forge; use tls+tcp://, or "
            "allow it with --insecure (LUMEL_INSECURE=1)",
            link->url);
    return STATUS_OK;
}

status connection_open_with(const connection_def *def, connection **opened, error *err)
{
    connection *link = NEW(connection, 1);
    link->url = def->url ? text_copy(def->url) : environment_variable("LUMEL_URL");
    if (!link->url)
        link->url = url_default();
    link->tls = def->tls ? text_copy(def->tls) : environment_variable("LUMEL_TLS");
    link->compress = def->compress || variable_is_on("LUMEL_COMPRESS");
    link->message_limit = LIMIT_MESSAGE_BYTES;
    status result = connection_admit(link, def->insecure || variable_is_on("LUMEL_INSECURE"), err);
    if (result == STATUS_OK)
        result = life_begin(&link->life, err);
    if (result == STATUS_OK)
        result = connection_establish(link, err);
    if (result == STATUS_OK)
        *opened = link;
    else
        connection_close(link);
    return result;
}

status connection_open(const char *url, connection **opened, error *err)
{
    return connection_open_with(&(connection_def){.url = url}, opened, err);
}

void connection_close(connection *link)
{
    if (!link)
        return;
    nng_close(link->socket);
    free(link->url);
    free(link->tls);
    free(link);
}
