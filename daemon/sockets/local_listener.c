#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for accept4() */
#include "daemon/sockets/local_listener.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    /* No more are accepted at a time, so that the others are served meanwhile. */
    CONNECTIONS_PER_TURN = 64,
    /* Accepting fails when the process is out of files, and trying again at once would only spin. */
    ACCEPT_RETRY_MS = 100,
};

struct local_listener {
    int socket;
    const char *path;
    clients *peers;
    uv_poll_t watch;
    uv_timer_t rest;
    int handle_count;
};

static void listener_on_ready(uv_poll_t *watch, int result, int events);

static void listener_on_rested(uv_timer_t *rest)
{
    uv_poll_start(&((local_listener *)rest->data)->watch, UV_READABLE, listener_on_ready);
}

static void listener_on_ready(uv_poll_t *watch, int result, int events)
{
    (void)events;
    local_listener *door = watch->data;
    bool has_failed = result < 0;
    for (int i = 0; i < CONNECTIONS_PER_TURN; i++) {
        int accepted = accept4(door->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) {
            has_failed |= errno != EAGAIN;
            break;
        }
        clients_add_local(door->peers, accepted);
    }
    if (has_failed) {
        uv_poll_stop(watch);
        uv_timer_start(&door->rest, listener_on_rested, ACCEPT_RETRY_MS, 0);
    }
}

/* Nobody can connect before listen(), and by then the permissions are set. */
static status socket_open(const char *path, int *opened, error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return error_set(err, STATUS_IO, "the path is too long for a socket; choose one of under 100 bytes");
    memcpy(address.sun_path, path, strlen(path) + 1);
    unlink(path);
    *opened = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*opened < 0)
        return error_set(err, STATUS_IO, "%s", strerror(errno));
    bool is_bound = bind(*opened, (const struct sockaddr *)&address, sizeof address) == 0;
    if (is_bound && chmod(path, S_IRUSR | S_IWUSR) == 0 && listen(*opened, SOMAXCONN) == 0)
        return STATUS_OK;
    error_format(err, STATUS_IO, "%s", strerror(errno));
    if (is_bound)
        unlink(path);
    close(*opened);
    return STATUS_IO;
}

status local_listener_open(uv_loop_t *loop, const char *path, clients *peers, local_listener **opened,
                           error *err)
{
    int listening = -1;
    TRY(socket_open(path, &listening, err));
    local_listener *door = *opened = NEW(local_listener, 1);
    *door = (local_listener){listening, path, peers, .handle_count = 2};
    if (uv_poll_init(loop, &door->watch, listening) || uv_timer_init(loop, &door->rest))
        memory_exhausted();
    door->watch.data = door->rest.data = door;
    uv_poll_start(&door->watch, UV_READABLE, listener_on_ready);
    return STATUS_OK;
}

static void listener_on_handle_closed(uv_handle_t *handle)
{
    local_listener *door = handle->data;
    if (--door->handle_count == 0)
        free(door);
}

void local_listener_close(local_listener *door)
{
    if (!door)
        return;
    uv_close((uv_handle_t *)&door->watch, listener_on_handle_closed);
    uv_close((uv_handle_t *)&door->rest, listener_on_handle_closed);
    close(door->socket);
    unlink(door->path);
}
