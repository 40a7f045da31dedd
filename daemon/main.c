/* lumeld: sets up the device, the service and the sockets, and runs the loop until it is told to stop. */
#include "daemon/listener.h"
#include "daemon/options.h"
#include "daemon/service.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2
};

typedef struct program {
    options chosen;
    char *private_folder;
    uv_loop_t loop;
    service state;
    server *front;
    listeners *doors;
    uv_signal_t interruption, termination;
    uv_poll_t lifeline;
} program;

static void program_on_signal(uv_signal_t *handle, int signal_number)
{
    (void)signal_number;
    uv_stop(handle->loop);
}

static void program_on_lifeline(uv_poll_t *handle, int result, int events)
{
    (void)result;
    (void)events;
    uv_stop(handle->loop);
}

/* A private daemon listens in a folder of its own, and stops when its parent's end of standard input closes.
 */
static status program_go_private(program *self, error *err)
{
    if (uv_poll_init(&self->loop, &self->lifeline, STDIN_FILENO) != 0)
        return error_set(err, STATUS_INVALID, "--private needs a pipe as its standard input");
    uv_poll_start(&self->lifeline, UV_DISCONNECT, program_on_lifeline);
    /* Not $TMPDIR, which can be too long for a socket's path. */
    char folder[] = "/tmp/lumel-XXXXXX";
    if (!mkdtemp(folder))
        return error_set(err, STATUS_IO, "cannot make a folder for the socket in /tmp: %s", strerror(errno));
    self->private_folder = text_copy(folder);
    ARRAY_PUSH(self->chosen.listen, text_format("ipc://%s/socket", folder));
    return STATUS_OK;
}

static void program_remove_private_folder(const program *self)
{
    char *lock_path = text_format("%s/socket.lock", self->private_folder);
    unlink(lock_path);
    free(lock_path);
    rmdir(self->private_folder);
}

static status program_listen(program *self, error *err)
{
    text_array *urls = &self->chosen.listen;
    if (self->chosen.is_private)
        TRY(program_go_private(self, err));
    if (urls->count == 0)
        ARRAY_PUSH(*urls, protocol_default_url());
    for (size_t i = 0; i < urls->count; i++) {
        TRY(listeners_add(self->doors, urls->items[i], err));
        if (!self->chosen.is_private)
            fprintf(stderr, "lumeld: listening at %s, baking on %s\n", urls->items[i],
                    self->state.device->name);
    }
    if (self->chosen.is_private) {
        printf("ready %s\n", urls->items[urls->count - 1]);
        fflush(stdout);
    }
    return STATUS_OK;
}

static void program_close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void program_wind_down(program *self)
{
    server_close(self->front);
    listeners_close(self->doors);
    if (self->private_folder)
        program_remove_private_folder(self);
    free(self->private_folder);
    service_stop(&self->state);
    uv_walk(&self->loop, program_close_handle, NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
}

static status program_serve(program *self, device *compute, error *err)
{
    int cause = uv_loop_init(&self->loop);
    if (cause)
        return error_set(err, STATUS_IO, "cannot start the event loop: %s", uv_strerror(cause));
    uv_signal_init(&self->loop, &self->interruption);
    uv_signal_init(&self->loop, &self->termination);
    uv_signal_start(&self->interruption, program_on_signal, SIGINT);
    uv_signal_start(&self->termination, program_on_signal, SIGTERM);
    service_start(&self->state, &self->loop, compute);
    self->front = server_create(&self->loop, requests_handle, &self->state);
    self->doors = listeners_create(&self->loop, server_socket(self->front));
    status result = program_listen(self, err);
    if (result == STATUS_OK)
        uv_run(&self->loop, UV_RUN_DEFAULT);
    program_wind_down(self);
    return result;
}

static status program_run(program *self, error *err)
{
    TRY(options_load_config(&self->chosen, err));
    device *compute = NULL;
    TRY(device_open(self->chosen.device ? self->chosen.device : "auto", &compute, err));
    status result = program_serve(self, compute, err);
    device_close(compute);
    return result;
}

int main(int count, char **arguments)
{
    signal(SIGPIPE, SIG_IGN);
    program self = {0};
    error err = {0};
    int exit_status = EXIT_SUCCESS;
    if (options_parse(&self.chosen, count, arguments, &err) != STATUS_OK)
        exit_status = EXIT_USAGE;
    else if (self.chosen.wants_help)
        fputs(options_help, stdout);
    else if (program_run(&self, &err) != STATUS_OK)
        exit_status = EXIT_FAILURE;

    if (exit_status != EXIT_SUCCESS && self.chosen.is_private)
        printf("failed %s\n", err.message);
    else if (exit_status != EXIT_SUCCESS)
        fprintf(stderr, "lumeld: %s\n", err.message);
    options_free(&self.chosen);
    return exit_status;
}
