#include "daemon/sockets/private_socket.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void private_socket_on_lifeline(uv_poll_t *handle, int result, int events)
{
    (void)result;
    (void)events;
    uv_stop(handle->loop);
}

status private_socket_open(private_socket *own, uv_loop_t *loop, listeners *doors, const options *chosen,
                           error *err)
{
    if (uv_poll_init(loop, &own->lifeline, STDIN_FILENO) != 0)
        return error_set(err, STATUS_INVALID, "--private needs a pipe as its standard input");
    uv_poll_start(&own->lifeline, UV_DISCONNECT, private_socket_on_lifeline);
    /* $TMPDIR is not used, because it can be too long for a socket's path. */
    char folder[] = "/tmp/lumel-XXXXXX";
    if (!mkdtemp(folder))
        return error_set(err, STATUS_IO, "cannot make a folder for the socket in /tmp: %s", strerror(errno));
    own->folder = text_copy(folder);
    char *url = text_format("ipc://%s/socket", folder);
    status result = listeners_add(doors, url, chosen, err);
    if (result == STATUS_OK)
        printf("ready %s\n", url);
    fflush(stdout);
    free(url);
    return result;
}

void private_socket_remove(private_socket *own)
{
    if (!own->folder)
        return;
    char *lock_path = text_format("%s/socket.lock", own->folder);
    unlink(lock_path);
    free(lock_path);
    rmdir(own->folder);
    free(own->folder);
    own->folder = NULL;
}
