#include "daemon/sockets/clients.h"

#include "base/clock.h"
#include "base/hash_map.h"

#include <inttypes.h>

enum {
    /* Connections that have said nothing yet, or were refused. Past this, the oldest is closed. */
    MOST_STRANGERS = 128,
    MOST_BACKLOG_BYTES = 256 << 20,
};

#define UNKNOWN UINT64_MAX

typedef struct client {
    nng_pipe pipe;
    int endpoint;
    bool is_admitted, is_closing;
    uint64_t process, user; /* at the other end of an ipc socket; else UNKNOWN */
    double since;
    uint64_t requests, backlog;
} client;

struct clients {
    uv_async_t *departed;
    const logger *log;

    uv_mutex_t lock;
    hash_map by_pipe;
    uint64_t admitted, most;
    bool is_turning_away; /* and has said so in the log */
};

static content_hash pipe_key(nng_pipe pipe)
{
    int id = nng_pipe_id(pipe);
    return content_hash_of(&id, sizeof id);
}

/* Takes the lock. NULL if the connection has closed. */
static client *clients_lock(clients *all, nng_pipe pipe)
{
    uv_mutex_lock(&all->lock);
    return hash_map_get(&all->by_pipe, pipe_key(pipe));
}

/* NULL unless there are too many. */
static client *clients_surplus_stranger(const clients *all)
{
    client *oldest = NULL;
    size_t count = 0;
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&all->by_pipe, entry));) {
        client *peer = entry->pointer;
        if (peer->is_admitted || peer->is_closing)
            continue;
        count++;
        oldest = !oldest || peer->since < oldest->since ? peer : oldest;
    }
    return count > MOST_STRANGERS ? oldest : NULL;
}

/* Releases the lock, and then closes the connection, unless that is NULL. */
static void clients_unlock_and_close(clients *all, client *peer)
{
    nng_pipe pipe = NNG_PIPE_INITIALIZER;
    if (peer) {
        peer->is_closing = true;
        pipe = peer->pipe;
    }
    uv_mutex_unlock(&all->lock);
    if (peer)
        nng_pipe_close(pipe);
}

static uint64_t pipe_credential(nng_pipe pipe, const char *name)
{
    uint64_t value = 0;
    return nng_pipe_get_uint64(pipe, name, &value) == 0 ? value : UNKNOWN;
}

static void clients_on_arrival(nng_pipe pipe, nng_pipe_ev event, void *argument)
{
    (void)event;
    clients *all = argument;
    client peer = {.pipe = pipe,
                   .endpoint = nng_listener_id(nng_pipe_listener(pipe)),
                   .process = pipe_credential(pipe, NNG_OPT_IPC_PEER_PID),
                   .user = pipe_credential(pipe, NNG_OPT_IPC_PEER_UID),
                   .since = clock_seconds()};
    uv_mutex_lock(&all->lock);
    hash_map_insert(&all->by_pipe, pipe_key(pipe))->pointer = memory_copy(&peer, sizeof peer);
    clients_unlock_and_close(all, clients_surplus_stranger(all));
}

static void clients_on_departure(nng_pipe pipe, nng_pipe_ev event, void *argument)
{
    (void)event;
    clients *all = argument;
    client *peer = clients_lock(all, pipe);
    bool was_admitted = peer && peer->is_admitted;
    all->admitted -= was_admitted;
    hash_map_remove(&all->by_pipe, pipe_key(pipe));
    uv_mutex_unlock(&all->lock);
    if (was_admitted) {
        log_write(all->log, LOG_DEBUG, "client %d has gone; requests: %" PRIu64, nng_pipe_id(pipe),
                  peer->requests);
        uv_async_send(all->departed);
    }
    free(peer);
}

clients *clients_create(nng_socket socket, uv_async_t *departed, const logger *log)
{
    clients *all = NEW(clients, 1);
    all->departed = departed;
    all->log = log;
    if (uv_mutex_init(&all->lock) || nng_pipe_notify(socket, NNG_PIPE_EV_ADD_PRE, clients_on_arrival, all) ||
        nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, clients_on_departure, all))
        memory_exhausted();
    return all;
}

void clients_destroy(clients *all)
{
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&all->by_pipe, entry));)
        free(entry->pointer);
    hash_map_free(&all->by_pipe);
    uv_mutex_destroy(&all->lock);
    free(all);
}

void clients_set_limit(clients *all, uint64_t most)
{
    uv_mutex_lock(&all->lock);
    all->most = most;
    uv_mutex_unlock(&all->lock);
}

static status client_admit(clients *all, client *peer, error *err)
{
    if (all->admitted >= all->most) {
        error_format(err, STATUS_LIMIT,
                     "the daemon has its limit of %" PRIu64 " clients; try again later, or raise max-clients",
                     all->most);
        if (!all->is_turning_away)
            log_write(all->log, LOG_WARNING, "%s", err->message);
        all->is_turning_away = true;
        return STATUS_LIMIT;
    }
    all->is_turning_away = false;
    all->admitted++;
    peer->is_admitted = true;
    log_write(all->log, LOG_DEBUG, "client %d has come", nng_pipe_id(peer->pipe));
    return STATUS_OK;
}

/* What a client sent just before it went is still served. */
status clients_admit(clients *all, nng_pipe pipe, error *err)
{
    client *peer = clients_lock(all, pipe);
    status result = peer && !peer->is_admitted ? client_admit(all, peer, err) : STATUS_OK;
    if (peer)
        peer->requests++;
    bool is_deaf = peer && !peer->is_closing && peer->backlog > MOST_BACKLOG_BYTES;
    clients_unlock_and_close(all, is_deaf ? peer : NULL);
    if (is_deaf)
        log_write(all->log, LOG_WARNING, "hung up on client %d, which left over %d MiB of replies unread",
                  nng_pipe_id(pipe), MOST_BACKLOG_BYTES >> 20);
    return result;
}

void clients_note_backlog(clients *all, nng_pipe pipe, int64_t bytes)
{
    client *peer = clients_lock(all, pipe);
    if (peer)
        peer->backlog += (uint64_t)bytes;
    uv_mutex_unlock(&all->lock);
}

uint64_t clients_backlog(clients *all, nng_pipe pipe)
{
    const client *peer = clients_lock(all, pipe);
    uint64_t bytes = peer ? peer->backlog : 0;
    uv_mutex_unlock(&all->lock);
    return bytes;
}

bool clients_has(clients *all, nng_pipe pipe)
{
    const client *peer = clients_lock(all, pipe);
    bool is_there = peer && !peer->is_closing;
    uv_mutex_unlock(&all->lock);
    return is_there;
}

bool clients_came_by(clients *all, nng_listener endpoint)
{
    bool found = false;
    uv_mutex_lock(&all->lock);
    for (const hash_entry *entry = NULL; !found && (entry = hash_map_next(&all->by_pipe, entry));) {
        const client *peer = entry->pointer;
        found = peer->is_admitted && peer->endpoint == nng_listener_id(endpoint);
    }
    uv_mutex_unlock(&all->lock);
    return found;
}

static void client_write(const client *peer, writer *out)
{
    write_map(out, NULL);
    write_signed(out, "id", nng_pipe_id(peer->pipe));
    if (peer->process != UNKNOWN)
        write_unsigned(out, "pid", peer->process);
    if (peer->user != UNKNOWN)
        write_unsigned(out, "uid", peer->user);
    write_number(out, "seconds", clock_seconds() - peer->since);
    write_unsigned(out, "requests", peer->requests);
    write_unsigned(out, "backlog", peer->backlog);
    write_end(out);
}

void clients_write(clients *all, const char *key, writer *out)
{
    write_array(out, key);
    uv_mutex_lock(&all->lock);
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&all->by_pipe, entry));)
        if (((const client *)entry->pointer)->is_admitted)
            client_write(entry->pointer, out);
    uv_mutex_unlock(&all->lock);
    write_end(out);
}
