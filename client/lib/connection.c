/* Opens a connection, greets the daemon, and keeps what it said of itself. */
#include "client/lib/connection_state.h"

#include "base/environment.h"
#include "base/random_name.h"
#include "protocol/protocol.h"
#include "transport/url.h"

#include <string.h>

enum {
    HANDSHAKE_SECONDS = 10,
    USUAL_PATIENCE_SECONDS = 60,
};

uint32_t connection_new_reader(connection *link)
{
    return atomic_fetch_add(&link->readers, 1) + 1;
}

bool connection_is_network(const connection *link)
{
    return url_kind_of(link->url) != URL_IPC;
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

static status connection_greet(connection *link, error *err)
{
    writer hello = hello_request();
    pending_call *call = pending_call_create(link);
    pending_call_start(call, &hello);
    /* A daemon that is busy has shaken hands by then. Anything else that took the connection has not. */
    bool is_daemon = pending_call_is_done(call, HANDSHAKE_SECONDS) || requester_has_peer(link->sender);
    reply answer = {0};
    status result =
        is_daemon ? pending_call_finish(call, &answer, err) : connection_lost(link, NNG_ETIMEDOUT, err);
    if (result == STATUS_OK) {
        const msgpack_object *limits = value_member(&answer.parsed.root, "limits");
        link->message_limit = member_unsigned(limits, "message_bytes");
        link->is_greeted = true;
        life_note_greeting(&link->life, &answer.parsed.root);
    }
    reply_free(&answer);
    pending_call_destroy(call);
    return result;
}

static bool variable_is_on(const char *name)
{
    char *value = environment_variable(name);
    bool is_on = value && strcmp(value, "1") == 0;
    free(value);
    return is_on;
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
        result = connection_prepare(link, err);
    if (result == STATUS_OK)
        result = connection_greet(link, err);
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
    if (link->sender)
        requester_destroy(link->sender);
    free(link->url);
    free(link->tls);
    free(link);
}
