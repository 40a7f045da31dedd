#include "daemon/sockets/listener.h"

#include "base/array.h"
#include "base/text.h"
#include "daemon/sockets/local_listener.h"
#include "transport/tls.h"
#include "transport/url.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OWNER_ONLY = S_IRUSR | S_IWUSR,
    OWNER_AND_GROUP = OWNER_ONLY | S_IRGRP | S_IWGRP,
    CHECK_INTERVAL_MS = 1000,
    /* Accepting fails when the process is out of files, and trying again at once would only spin. */
    ACCEPT_RETRY_MS = 100,
};

typedef ARRAY(nng_stream *) stream_array;

typedef struct listener {
    clients *peers;
    const options *chosen;
    char *url;
    const char *path; /* The path of an ipc socket, within the URL; else NULL. */
    int lock_file;    /* The lock beside that path; else -1. */
    local_listener *local;

    /* The rest is for an address on the network. */
    nng_stream_listener *endpoint;
    nng_aio *accepting;
    bool is_resting; /* The operation under way is the pause after a failure. */

    /* Connections are accepted on nng's threads, so that a busy loop does not fill the system's queue. */
    uv_async_t arrival;
    uv_mutex_t lock;
    stream_array accepted;
} listener;

struct listeners {
    clients *peers;
    const logger *log;
    ARRAY(listener *) all;
    uv_timer_t timer;
};

static void listener_on_accept(void *argument)
{
    listener *door = argument;
    int cause = nng_aio_result(door->accepting);
    if (cause == NNG_ECANCELED || cause == NNG_ECLOSED)
        return;
    if (cause == 0 && !door->is_resting) {
        uv_mutex_lock(&door->lock);
        ARRAY_PUSH(door->accepted, nng_aio_get_output(door->accepting, 0));
        uv_mutex_unlock(&door->lock);
        uv_async_send(&door->arrival);
    }
    door->is_resting = cause != 0;
    if (door->is_resting)
        nng_sleep_aio(ACCEPT_RETRY_MS, door->accepting);
    else
        nng_stream_listener_accept(door->endpoint, door->accepting);
}

static void listener_on_arrival(uv_async_t *arrival)
{
    listener *door = arrival->data;
    uv_mutex_lock(&door->lock);
    stream_array accepted = door->accepted;
    door->accepted = (stream_array){0};
    uv_mutex_unlock(&door->lock);
    for (size_t i = 0; i < accepted.count; i++)
        clients_add_remote(door->peers, accepted.items[i]);
    ARRAY_FREE(accepted);
}

static bool listener_path_is_occupied(const listener *door)
{
    struct stat found;
    return door->path && lstat(door->path, &found) == 0 && !S_ISSOCK(found.st_mode);
}

/* Listening would take the path from a running daemon or from a file, so both are ruled out first. */
static status listener_lock_path(listener *door, error *err)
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

static status listener_configure(const listener *door, error *err)
{
    if (url_kind_of(door->url) == URL_TLS)
        TRY(tls_secure_listener(door->endpoint, door->chosen->tls, err));
    int cause = nng_stream_listener_set_bool(door->endpoint, NNG_OPT_TCP_KEEPALIVE, true);
    if (!cause)
        cause = nng_stream_listener_set_bool(door->endpoint, NNG_OPT_TCP_NODELAY, true);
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

static status listener_start_local(listener *door, error *err)
{
    TRY(local_listener_open(door->arrival.loop, door->path, door->peers, &door->local, err));
    return door->chosen->group ? listener_share(door, door->chosen->group, err) : STATUS_OK;
}

static status listener_start_remote(listener *door, error *err)
{
    int cause = nng_stream_listener_alloc(&door->endpoint, door->url);
    if (!cause) {
        TRY(listener_configure(door, err));
        cause = nng_stream_listener_listen(door->endpoint);
    }
    if (cause)
        return error_set(err, STATUS_IO, "%s", nng_strerror(cause));
    if (nng_aio_alloc(&door->accepting, listener_on_accept, door))
        memory_exhausted();
    door->is_resting = false;
    nng_stream_listener_accept(door->endpoint, door->accepting);
    return STATUS_OK;
}

/* Removes the socket file. The connections that have been accepted stay open. */
static void listener_stop(listener *door)
{
    local_listener_close(door->local);
    door->local = NULL;
    if (door->endpoint)
        nng_stream_listener_close(door->endpoint);
    nng_aio_stop(door->accepting);
    nng_aio_free(door->accepting);
    if (door->endpoint)
        nng_stream_listener_free(door->endpoint);
    door->accepting = NULL;
    door->endpoint = NULL;
}

/* Refuses a kind of address at which strangers could reach the daemon. */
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
    if (!door->path)
        return listener_start_remote(door, err);
    TRY(listener_lock_path(door, err));
    return listener_start_local(door, err);
}

static void listener_free(uv_handle_t *arrival)
{
    listener *door = arrival->data;
    uv_mutex_destroy(&door->lock);
    free(door->url);
    free(door);
}

static void listener_close(listener *door)
{
    listener_stop(door);
    for (size_t i = 0; i < door->accepted.count; i++)
        nng_stream_free(door->accepted.items[i]);
    ARRAY_FREE(door->accepted);
    if (door->lock_file >= 0)
        close(door->lock_file);
    uv_close((uv_handle_t *)&door->arrival, listener_free);
}

static void listeners_replace_deleted(uv_timer_t *timer)
{
    listeners *doors = timer->data;
    for (size_t i = 0; i < doors->all.count; i++) {
        listener *door = doors->all.items[i];
        struct stat found;
        if (!door->path || lstat(door->path, &found) == 0 || errno != ENOENT)
            continue;
        listener_stop(door);
        error err;
        if (listener_start_local(door, &err) == STATUS_OK)
            log_write(doors->log, LOG_WARNING, "%s had been deleted, and was opened again", door->url);
        else
            listener_stop(door);
    }
}

listeners *listeners_create(uv_loop_t *loop, clients *peers, const logger *log)
{
    listeners *doors = NEW(listeners, 1);
    doors->log = log;
    doors->peers = peers;
    uv_timer_init(loop, &doors->timer);
    doors->timer.data = doors;
    uv_timer_start(&doors->timer, listeners_replace_deleted, CHECK_INTERVAL_MS, CHECK_INTERVAL_MS);
    return doors;
}

static void listeners_free(uv_handle_t *timer)
{
    free(timer->data);
}

void listeners_close(listeners *doors)
{
    for (size_t i = 0; i < doors->all.count; i++)
        listener_close(doors->all.items[i]);
    ARRAY_FREE(doors->all);
    uv_close((uv_handle_t *)&doors->timer, listeners_free);
}

status listeners_add(listeners *doors, const char *url, const options *chosen, error *err)
{
    listener *door = NEW(listener, 1);
    *door = (listener){.peers = doors->peers, .chosen = chosen, .url = text_copy(url), .lock_file = -1};
    door->path = text_after(door->url, "ipc://");
    if (uv_mutex_init(&door->lock) || uv_async_init(doors->timer.loop, &door->arrival, listener_on_arrival))
        memory_exhausted();
    door->arrival.data = door;
    if (listener_set_up(door, err) != STATUS_OK) {
        listener_close(door);
        return error_wrap(err, "cannot listen at %s", url);
    }
    ARRAY_PUSH(doors->all, door);
    return STATUS_OK;
}
