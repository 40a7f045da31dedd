#include "daemon/sockets/clients.h"

#include "base/clock.h"
#include "daemon/sockets/local_link.h"

#include <inttypes.h>
#include <limits.h>

enum {
    /* A stranger is a connection that has sent no request yet, or was refused. Past the first number, the
     * oldest are closed once they have had STRANGER_GRACE_SECONDS; past the second, at once. */
    USUAL_STRANGERS = 128,
    MOST_STRANGERS = 1024,
    MOST_BACKLOG_BYTES = 256 << 20,
    /* What a request or a reply is charged for its bookkeeping, so that a flood of small ones is noticed. */
    EXCHANGE_BYTES = 4096,
    /* The request number and routing that precede a message do not count towards max-message. */
    ROUTE_ALLOWANCE_BYTES = 64,
    SWEEP_INTERVAL_MS = 1000,
};

#define STRANGER_GRACE_SECONDS 2.0
#define UNREAD_REPLY_SECONDS 120.0
#define UNKNOWN UINT64_MAX

struct client {
    clients *all;
    int id;
    /* It has one of these two until its connection closes. */
    local_link *local;
    framed_stream *framed;
    nng_stream *bytes; /* Those of `framed`. */
    uv_async_t news;
    bool is_admitted;
    uint64_t process, user; /* The ids at the other end of an ipc socket, or UNKNOWN. */
    double since;
    uint64_t requests, unanswered;
    size_t references;
    bool has_handle; /* It is freed when `news` has closed, and no request or reference is left. */
};

struct clients {
    clients_def def;
    uv_timer_t sweep;
    ARRAY(client *) open; /* The oldest comes first. */
    uint64_t admitted;
    int last_id;
    bool is_turning_away; /* The log has been told that the daemon is full. */
};

static void client_free_if_unused(client *peer)
{
    if (!peer->has_handle && !peer->unanswered && !peer->references)
        free(peer);
}

client *client_retain(client *peer)
{
    peer->references++;
    return peer;
}

void client_release(client *peer)
{
    peer->references--;
    client_free_if_unused(peer);
}

static void client_on_handle_closed(uv_handle_t *news)
{
    client *peer = news->data;
    peer->has_handle = false;
    client_free_if_unused(peer);
}

void client_hang_up(client *peer)
{
    if (client_has_gone(peer))
        return;
    if (peer->local)
        local_link_close(peer->local);
    else
        framed_stream_close(peer->framed);
    peer->local = NULL;
    peer->framed = NULL;
    uv_close((uv_handle_t *)&peer->news, client_on_handle_closed);

    clients *all = peer->all;
    size_t kept = 0;
    for (size_t i = 0; i < all->open.count; i++)
        if (all->open.items[i] != peer)
            all->open.items[kept++] = all->open.items[i];
    all->open.count = kept;
    if (peer->is_admitted) {
        all->admitted--;
        log_write(all->def.log, LOG_DEBUG, "client %d has gone; requests: %" PRIu64, peer->id,
                  peer->requests);
        uv_async_send(all->def.departed);
    }
}

static void client_notify(void *context)
{
    uv_async_send(&((client *)context)->news);
}

/* A local link calls this only if it has a message or has ended. */
static void client_attend(void *context)
{
    client *peer = context;
    const clients_def *def = &peer->all->def;
    byte_array bytes = {0};
    if (client_backlog(peer) > MOST_BACKLOG_BYTES) {
        log_write(def->log, LOG_WARNING, "hung up on client %d, which left over %d MiB of replies unread",
                  peer->id, MOST_BACKLOG_BYTES >> 20);
        client_hang_up(peer);
    } else if (peer->local ? local_link_take(peer->local, &bytes)
                           : framed_stream_take(peer->framed, &bytes)) {
        def->receive(def->context, peer, &bytes);
        ARRAY_FREE(bytes);
    } else if (peer->local || framed_stream_end_cause(peer->framed) != 0) {
        client_hang_up(peer);
    }
}

static void client_on_news(uv_async_t *news)
{
    client_attend(news->data);
}

static send_backlog client_unsent(const client *peer)
{
    return peer->local ? local_link_backlog(peer->local) : framed_stream_backlog(peer->framed);
}

static void clients_push_out_strangers(clients *all)
{
    double now = clock_seconds();
    for (size_t i = 0; all->open.count - all->admitted > USUAL_STRANGERS;) {
        client *peer = all->open.items[i];
        if (peer->is_admitted)
            i++;
        else if (now > peer->since + STRANGER_GRACE_SECONDS ||
                 all->open.count - all->admitted > MOST_STRANGERS)
            client_hang_up(peer);
        else
            return;
    }
}

/* nng's TLS layer reports a broken connection only to the operations that are waiting at that moment, and
 * later ones wait for ever. The system still knows: such a connection no longer has a peer's address. */
static bool client_is_cut_off(const client *peer)
{
    nng_sockaddr address;
    return peer->framed && nng_stream_get_addr(peer->bytes, NNG_OPT_REMADDR, &address) != 0;
}

/* One unread reply is harmless, so a client that is suspended with a poll out keeps its connection. */
static bool client_has_stopped_reading(const client *peer)
{
    send_backlog unsent = client_unsent(peer);
    return unsent.messages > 1 && clock_seconds() > unsent.last_progress + UNREAD_REPLY_SECONDS;
}

static void clients_on_sweep(uv_timer_t *sweep)
{
    clients *all = sweep->data;
    for (size_t i = all->open.count; i-- > 0;)
        if (client_is_cut_off(all->open.items[i]) || client_has_stopped_reading(all->open.items[i]))
            client_hang_up(all->open.items[i]);
    clients_push_out_strangers(all);
}

clients *clients_create(uv_loop_t *loop, const clients_def *def)
{
    clients *all = NEW(clients, 1);
    all->def = *def;
    uv_timer_init(loop, &all->sweep);
    all->sweep.data = all;
    uv_timer_start(&all->sweep, clients_on_sweep, SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS);
    return all;
}

static void clients_free(uv_handle_t *sweep)
{
    free(sweep->data);
}

void clients_close(clients *all)
{
    while (all->open.count)
        client_hang_up(all->open.items[all->open.count - 1]);
    ARRAY_FREE(all->open);
    uv_close((uv_handle_t *)&all->sweep, clients_free);
}

static client *client_create(clients *all)
{
    all->last_id = all->last_id % INT_MAX + 1;
    client *peer = NEW(client, 1);
    *peer = (client){.all = all,
                     .id = all->last_id,
                     .process = UNKNOWN,
                     .user = UNKNOWN,
                     .since = clock_seconds(),
                     .has_handle = true};
    if (uv_async_init(all->sweep.loop, &peer->news, client_on_news))
        memory_exhausted();
    peer->news.data = peer;
    ARRAY_PUSH(all->open, peer);
    return peer;
}

static uint64_t clients_message_limit(const clients *all)
{
    return all->def.most->message_bytes + ROUTE_ALLOWANCE_BYTES;
}

void clients_add_remote(clients *all, nng_stream *bytes)
{
    client *peer = client_create(all);
    peer->bytes = bytes;
    peer->framed = framed_stream_open(
        &(framed_stream_def){bytes, {.most_message_bytes = clients_message_limit(all)}, client_notify, peer});
    clients_push_out_strangers(all);
}

void clients_add_local(clients *all, int socket)
{
    client *peer = client_create(all);
    peer->local = local_link_open(all->sweep.loop,
                                  &(local_link_def){socket, clients_message_limit(all), client_attend, peer});
    local_link_identify(peer->local, &peer->process, &peer->user);
    clients_push_out_strangers(all);
}

static status client_admit(client *peer, error *err)
{
    clients *all = peer->all;
    if (all->admitted >= all->def.most->clients) {
        error_format(err, STATUS_LIMIT,
                     "the daemon has its limit of %" PRIu64 " clients; try again later, or raise max-clients",
                     all->def.most->clients);
        if (!all->is_turning_away)
            log_write(all->def.log, LOG_WARNING, "%s", err->message);
        all->is_turning_away = true;
        return STATUS_LIMIT;
    }
    all->is_turning_away = false;
    all->admitted++;
    peer->is_admitted = true;
    log_write(all->def.log, LOG_DEBUG, "client %d has come", peer->id);
    return STATUS_OK;
}

status client_begin_request(client *peer, error *err)
{
    peer->requests++;
    peer->unanswered++;
    return peer->is_admitted ? STATUS_OK : client_admit(peer, err);
}

void client_reply(client *peer, const routed_reply *reply)
{
    if (peer->local && reply) {
        local_link_send(peer->local, reply);
    } else if (peer->framed && reply) {
        byte_array bytes = routed_reply_allocate(reply);
        routed_reply_gather(reply, bytes.items);
        framed_stream_send(peer->framed, bytes);
    }
    peer->unanswered--;
    client_free_if_unused(peer);
}

int client_id(const client *peer)
{
    return peer->id;
}

bool client_has_gone(const client *peer)
{
    return !peer->local && !peer->framed;
}

uint64_t client_backlog(const client *peer)
{
    if (client_has_gone(peer))
        return 0;
    send_backlog unsent = client_unsent(peer);
    return unsent.bytes + (unsent.messages + peer->unanswered) * EXCHANGE_BYTES;
}

static void client_write(const client *peer, writer *out)
{
    write_map(out, NULL);
    write_signed(out, "id", peer->id);
    if (peer->process != UNKNOWN)
        write_unsigned(out, "pid", peer->process);
    if (peer->user != UNKNOWN)
        write_unsigned(out, "uid", peer->user);
    write_number(out, "seconds", clock_seconds() - peer->since);
    write_unsigned(out, "requests", peer->requests);
    write_unsigned(out, "backlog", client_backlog(peer));
    write_end(out);
}

void clients_write(const clients *all, const char *key, writer *out)
{
    write_array(out, key);
    for (size_t i = 0; i < all->open.count; i++)
        if (all->open.items[i]->is_admitted)
            client_write(all->open.items[i], out);
    write_end(out);
}
