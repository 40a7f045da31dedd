#include "daemon/sockets/listener.h"

#include "base/array.h"
#include "base/text.h"
#include "transport/tls.h"
#include "transport/url.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <nng/protocol/reqrep0/req.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OWNER_ONLY = S_IRUSR | S_IWUSR,
    OWNER_AND_GROUP = OWNER_ONLY | S_IRGRP | S_IWGRP,
    CHECK_INTERVAL_MS = 1000,
    /* A busy machine can make one check fail, and starting afresh at a port drops its clients. */
    MISSES_AT_A_PORT = 3,
};

typedef struct listener {
    nng_socket socket;
    const options *chosen;
    nng_listener endpoint;
    char *url;
    const char *path; /* of an ipc socket, within the URL; else NULL */
    int lock_file;    /* beside that path; else -1 */
    nng_dialer probe;
    int misses;                  /* checks in a row that it has failed */
    ARRAY(nng_listener) stalled; /* earlier endpoints at this path, whose clients are still served */
} listener;

struct listeners {
    nng_socket socket, prober;
    clients *peers;
    const logger *log;
    ARRAY(listener) all;
    uv_timer_t timer;

    uv_mutex_t lock;
    index_array accepted; /* the endpoint of each connection since the last check */
};

static bool listener_path_is_occupied(const listener *door)
{
    struct stat found;
    return door->path && lstat(door->path, &found) == 0 && !S_ISSOCK(found.st_mode);
}

/* nng would take the path from a daemon that is running, or from a file, so both are ruled out first. */
static status listener_claim_path(listener *door, error *err)
{
    if (listener_path_is_occupied(door))
        return error_set(err, STATUS_IO, "something other than a socket is there; choose another path");
    char *lock_path = text_format("%s.lock", door->path);
    door->lock_file = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, OWNER_ONLY);
    int cause = errno;
    free(lock_path);
    if (door->lock_file < 0)
        return error_set(err, STATUS_IO, "%s; its folder must exist, and be yours to write", strerror(cause));
    if (fcntl(door->lock_file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return error_set(err, STATUS_IO, "another lumeld is listening there; use it, or choose another path");
    return STATUS_OK;
}

/* Between an endpoint's creation and its start. */
static status listener_configure(const listener *door, error *err)
{
    if (url_kind_of(door->url) == URL_TLS)
        TRY(tls_secure_listener(door->endpoint, door->chosen->tls, err));
    int cause = door->path ? nng_listener_set_int(door->endpoint, NNG_OPT_IPC_PERMISSIONS, OWNER_ONLY)
                           : nng_listener_set_bool(door->endpoint, NNG_OPT_TCP_KEEPALIVE, true);
    return cause ? error_set(err, STATUS_IO, "%s", nng_strerror(cause)) : STATUS_OK;
}

/* The socket is its owner's alone until it belongs to the right group. */
static status listener_share(const listener *door, const char *group_name, error *err)
{
    const struct group *found = getgrnam(group_name);
    if (!found)
        return error_set(err, STATUS_INVALID, "there is no group named '%s'; create it first", group_name);
    if (lchown(door->path, (uid_t)-1, found->gr_gid) != 0 || chmod(door->path, OWNER_AND_GROUP) != 0)
        return error_set(err, STATUS_IO,
                         "cannot give it to the group '%s' (%s); lumeld's user must be a member", group_name,
                         strerror(errno));
    return STATUS_OK;
}

static status listener_start(listener *door, error *err)
{
    if (door->path)
        unlink(door->path);
    int cause = nng_listener_create(&door->endpoint, door->socket, door->url);
    if (!cause) {
        TRY(listener_configure(door, err));
        cause = nng_listener_start(door->endpoint, 0);
    }
    if (cause == NNG_EADDRINVAL && door->path)
        return error_set(err, STATUS_IO, "the path is too long for a socket; choose one of under 100 bytes");
    if (cause)
        return error_set(err, STATUS_IO, "%s", nng_strerror(cause));
    return door->path && door->chosen->group ? listener_share(door, door->chosen->group, err) : STATUS_OK;
}

/* Whether this is a kind of address that the daemon will listen at. */
static status listener_admit(const listener *door, error *err)
{
    url_kind kind = url_kind_of(door->url);
    if (kind == URL_UNKNOWN)
        return error_set(err, STATUS_INVALID,
                         "clients are not authenticated there; write ipc://PATH or tls+tcp://HOST:PORT");
    if (kind == URL_PLAIN && !door->chosen->is_insecure)
        return error_set(err, STATUS_INVALID,
                         "clients are not authenticated over plain tcp; use tls+tcp:// with --tls, or give "
                         "--insecure if you trust the whole network");
    return STATUS_OK;
}

static status listener_set_up(listener *door, error *err)
{
    TRY(listener_admit(door, err));
    if (door->path)
        TRY(listener_claim_path(door, err));
    return listener_start(door, err);
}

/* Closing an endpoint drops its clients and unlinks its path, so it must wait for a moment like this one. */
static void listener_close_stalled(listener *door, clients *peers)
{
    size_t kept = 0;
    for (size_t i = 0; i < door->stalled.count; i++) {
        if (door->path && clients_came_by(peers, door->stalled.items[i]))
            door->stalled.items[kept++] = door->stalled.items[i];
        else
            nng_listener_close(door->stalled.items[i]);
    }
    door->stalled.count = kept;
}

/* A path can be taken from an endpoint while that is open; a port cannot. */
static void listener_restart(listener *door, const listeners *doors)
{
    door->misses = 0;
    ARRAY_PUSH(door->stalled, door->endpoint);
    listener_close_stalled(door, doors->peers);
    error err;
    if (listener_start(door, &err) != STATUS_OK)
        nng_listener_close(door->endpoint);
    else
        log_write(doors->log, LOG_WARNING, "%s had stopped accepting clients, and was opened again",
                  door->url);
}

/* Runs on one of nng's threads. A stalled listener still shakes hands, so only its own side can tell. */
static void listeners_on_accept(nng_pipe pipe, nng_pipe_ev event, void *argument)
{
    (void)event;
    listeners *doors = argument;
    uint32_t endpoint = (uint32_t)nng_listener_id(nng_pipe_listener(pipe));
    uv_mutex_lock(&doors->lock);
    ARRAY_PUSH(doors->accepted, endpoint);
    uv_mutex_unlock(&doors->lock);
}

static bool listener_is_among(const listener *door, const index_array *endpoints)
{
    for (size_t i = 0; i < endpoints->count; i++)
        if (endpoints->items[i] == (uint32_t)nng_listener_id(door->endpoint))
            return true;
    return false;
}

static void listeners_check(uv_timer_t *timer)
{
    listeners *doors = timer->data;
    uv_mutex_lock(&doors->lock);
    index_array accepted = doors->accepted;
    doors->accepted = (index_array){0};
    uv_mutex_unlock(&doors->lock);
    for (listener *door = doors->all.items; door < doors->all.items + doors->all.count; door++) {
        if (url_kind_of(door->url) == URL_TLS)
            continue;
        bool was_dialled = nng_dialer_close(door->probe) == 0;
        door->misses = was_dialled && !listener_is_among(door, &accepted) ? door->misses + 1 : 0;
        if (door->misses >= (door->path ? 1 : MISSES_AT_A_PORT) && !listener_path_is_occupied(door))
            listener_restart(door, doors);
        char *url = url_of_own_listener(door->url);
        nng_dial(doors->prober, url, &door->probe, NNG_FLAG_NONBLOCK);
        free(url);
    }
    ARRAY_FREE(accepted);
    /* Not a repeating timer, which after a busy spell would fire again before the probes are through. */
    uv_update_time(timer->loop);
    uv_timer_start(timer, listeners_check, CHECK_INTERVAL_MS, 0);
}

listeners *listeners_create(uv_loop_t *loop, const server *front, const logger *log)
{
    listeners *doors = NEW(listeners, 1);
    doors->log = log;
    doors->socket = server_socket(front);
    doors->peers = server_clients(front);
    if (uv_mutex_init(&doors->lock) || nng_req0_open(&doors->prober) ||
        nng_pipe_notify(doors->socket, NNG_PIPE_EV_ADD_POST, listeners_on_accept, doors))
        memory_exhausted();
    uv_timer_init(loop, &doors->timer);
    doors->timer.data = doors;
    uv_timer_start(&doors->timer, listeners_check, CHECK_INTERVAL_MS, 0);
    return doors;
}

void listeners_stop_checking(listeners *doors)
{
    uv_timer_stop(&doors->timer);
}

static void listener_free(listener *door)
{
    if (door->lock_file >= 0)
        close(door->lock_file);
    ARRAY_FREE(door->stalled);
    free(door->url);
}

static void listeners_free(uv_handle_t *timer)
{
    listeners *doors = timer->data;
    uv_mutex_destroy(&doors->lock);
    ARRAY_FREE(doors->accepted);
    ARRAY_FREE(doors->all);
    free(doors);
}

void listeners_close(listeners *doors)
{
    nng_close(doors->prober);
    for (size_t i = 0; i < doors->all.count; i++)
        listener_free(&doors->all.items[i]);
    uv_close((uv_handle_t *)&doors->timer, listeners_free);
}

status listeners_add(listeners *doors, const char *url, const options *chosen, error *err)
{
    listener door = {.socket = doors->socket, .chosen = chosen, .url = text_copy(url), .lock_file = -1};
    door.path = text_after(door.url, "ipc://");
    if (listener_set_up(&door, err) != STATUS_OK) {
        listener_free(&door);
        return error_wrap(err, "cannot listen at %s", url);
    }
    ARRAY_PUSH(doors->all, door);
    return STATUS_OK;
}
