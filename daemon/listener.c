#include "daemon/listener.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <nng/protocol/reqrep0/req.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OWNER_ONLY = S_IRUSR | S_IWUSR
};

struct listener {
    nng_socket socket;
    nng_listener endpoint;
    char *url;
    const char *path; /* of an ipc socket, within the URL; else NULL */
    int lock_file;    /* beside that path; else -1 */

    nng_socket prober;
    nng_dialer probe;
    atomic_bool unanswered;
};

static const char *text_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* nng would take the path from a daemon that is running, or from a file, so both are ruled out first. */
static status listener_claim_path(listener *door, error *err)
{
    struct stat found;
    if (lstat(door->path, &found) == 0 && !S_ISSOCK(found.st_mode))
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

static status listener_start(listener *door, error *err)
{
    if (door->path)
        unlink(door->path);
    int cause = nng_listener_create(&door->endpoint, door->socket, door->url);
    if (!cause && door->path)
        cause = nng_listener_set_int(door->endpoint, NNG_OPT_IPC_PERMISSIONS, OWNER_ONLY);
    if (!cause)
        cause = nng_listener_start(door->endpoint, 0);
    if (cause == NNG_EADDRINVAL && door->path)
        return error_set(err, STATUS_IO, "the path is too long for a socket; choose one of under 100 bytes");
    return cause ? error_set(err, STATUS_IO, "%s", nng_strerror(cause)) : STATUS_OK;
}

static void listener_on_probe(nng_pipe pipe, nng_pipe_ev event, void *door)
{
    (void)pipe;
    (void)event;
    atomic_store(&((listener *)door)->unanswered, false);
}

static status listener_set_up(listener *door, error *err)
{
    if (nng_req0_open(&door->prober) ||
        nng_pipe_notify(door->prober, NNG_PIPE_EV_ADD_POST, listener_on_probe, door))
        memory_exhausted();
    if (!door->path && !text_after(door->url, "tcp://127.0.0.1:") && !text_after(door->url, "tcp://[::1]:"))
        return error_set(
            err, STATUS_INVALID,
            "clients are not authenticated, so the URL must be ipc://PATH or tcp://127.0.0.1:PORT");
    if (door->path)
        TRY(listener_claim_path(door, err));
    return listener_start(door, err);
}

status listener_open(nng_socket socket, const char *url, listener **opened, error *err)
{
    listener *door = NEW(listener, 1);
    door->socket = socket;
    door->url = text_copy(url);
    door->path = text_after(door->url, "ipc://");
    door->lock_file = -1;
    if (listener_set_up(door, err) != STATUS_OK) {
        listener_close(door);
        return error_wrap(err, "cannot listen at %s", url);
    }
    *opened = door;
    return STATUS_OK;
}

void listener_close(listener *door)
{
    nng_close(door->prober);
    if (door->lock_file >= 0)
        close(door->lock_file);
    free(door->url);
    free(door);
}

void listener_check(listener *door)
{
    nng_dialer_close(door->probe);
    if (atomic_exchange(&door->unanswered, true)) {
        /* Closing a listener drops its clients. A path can be taken from it while it is open; a port cannot.
         */
        if (!door->path)
            nng_listener_close(door->endpoint);
        error err;
        if (listener_start(door, &err) != STATUS_OK)
            nng_listener_close(door->endpoint);
        else
            fprintf(stderr, "lumeld: %s had stopped accepting clients, and was opened again\n", door->url);
    }
    nng_dial(door->prober, door->url, &door->probe, NNG_FLAG_NONBLOCK);
}
