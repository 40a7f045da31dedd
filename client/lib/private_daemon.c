#include "client/lib/private_daemon.h"

#include "base/environment.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <uv.h>

enum {
    LINE_BYTES = 4096,
    STANDARD_ERROR = 2,
    KILL_SIGNAL = 9,
    /* A process closes its sockets before it ends, and a large one takes a while to end. */
    END_WAIT_MS = 2000,
    END_CHECK_MS = 10,
};

/* The daemon ends when `lifeline`, its standard input, closes. It says one line on its standard output:
 * "ready URL", or "failed MESSAGE". */
struct private_daemon {
    uv_loop_t loop;
    uv_process_t process;
    uv_pipe_t lifeline, output;
    char line[LINE_BYTES];
    size_t length;
    bool has_spoken, has_ended;
    int64_t exit_status;
    int fatal_signal; /* 0 if it exited by itself. */
};

static void daemon_on_exit(uv_process_t *process, int64_t exit_status, int signal_number)
{
    private_daemon *child = process->loop->data;
    child->has_ended = true;
    child->exit_status = exit_status;
    child->fatal_signal = signal_number;
}

static void daemon_lend_buffer(uv_handle_t *output, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    private_daemon *child = output->loop->data;
    *buffer = uv_buf_init(child->line + child->length, (unsigned)(sizeof child->line - 1 - child->length));
}

static void daemon_on_output(uv_stream_t *output, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    private_daemon *child = output->loop->data;
    child->length += size > 0 ? (size_t)size : 0;
    if (size < 0 || strchr(child->line, '\n')) {
        child->line[strcspn(child->line, "\r\n")] = '\0';
        child->has_spoken = true;
        uv_read_stop(output);
    }
}

static status daemon_spawn(private_daemon *child, char *program, const char *device, const char *store,
                           error *err)
{
    char *arguments[] = {
        program,       "--private", "--device", device ? (char *)device : "auto", store ? "--state" : NULL,
        (char *)store, NULL};
    uv_stdio_container_t streams[] = {
        {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE, .data.stream = (uv_stream_t *)&child->lifeline},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&child->output},
        {.flags = UV_INHERIT_FD, .data.fd = STANDARD_ERROR},
    };
    /* A terminal sends Ctrl-C to a whole process group, and the owner of a store needs its daemon after that.
     */
    uv_process_options_t options = {.exit_cb = daemon_on_exit,
                                    .flags = store ? UV_PROCESS_DETACHED : 0,
                                    .file = program,
                                    .args = arguments,
                                    .stdio = streams,
                                    .stdio_count = COUNT_OF(streams)};
    int cause = uv_spawn(&child->loop, &child->process, &options);
    child->has_ended = cause != 0;
    if (cause)
        return error_set(err, STATUS_UNREACHABLE, "cannot start %s: %s; keep lumeld beside this program",
                         program, uv_strerror(cause));
    uv_read_start((uv_stream_t *)&child->output, daemon_lend_buffer, daemon_on_output);
    return STATUS_OK;
}

status private_daemon_start(const char *device, const char *store, private_daemon **started, error *err)
{
    private_daemon *child = NEW(private_daemon, 1);
    int cause = uv_loop_init(&child->loop);
    if (cause) {
        free(child);
        return error_set(err, STATUS_IO, "cannot start lumeld: %s", uv_strerror(cause));
    }
    child->loop.data = child;
    uv_pipe_init(&child->loop, &child->lifeline, 0);
    uv_pipe_init(&child->loop, &child->output, 0);
    char *program = environment_beside_program("lumeld");
    status result = daemon_spawn(child, program, device, store, err);
    free(program);
    if (result == STATUS_OK)
        *started = child;
    else
        private_daemon_stop(child);
    return result;
}

status private_daemon_url(private_daemon *child, const char **url, error *err)
{
    while (!child->has_spoken)
        uv_run(&child->loop, UV_RUN_ONCE);
    const char *failure = text_after(child->line, "failed ");
    const char *address = text_after(child->line, "ready ");
    if (failure)
        return error_set(err, STATUS_DEVICE, "%s", failure);
    if (!address)
        return error_set(err, STATUS_UNREACHABLE, "lumeld ended as it started; run it by itself to see why");
    *url = address;
    return STATUS_OK;
}

void private_daemon_explain(private_daemon *child, error *err)
{
    if (!child || err->code != STATUS_UNREACHABLE)
        return;
    for (int waited = 0; !child->has_ended && waited < END_WAIT_MS; waited += END_CHECK_MS) {
        uv_sleep(END_CHECK_MS);
        uv_run(&child->loop, UV_RUN_NOWAIT);
    }
    if (!child->has_ended)
        return;
    if (child->fatal_signal == KILL_SIGNAL)
        error_format(err, STATUS_UNREACHABLE,
                     "the lumeld that this command started was killed, perhaps by the system for lack of "
                     "memory; free some memory, or lower the density");
    else if (child->fatal_signal)
        error_format(err, STATUS_UNREACHABLE,
                     "the lumeld that this command started has crashed (signal %d); if the OpenCL driver is "
                     "at fault, try another --device",
                     child->fatal_signal);
    else
        error_format(err, STATUS_UNREACHABLE,
                     "the lumeld that this command started has stopped, with status %d",
                     (int)child->exit_status);
}

void private_daemon_dismiss(private_daemon *child)
{
    if (child && !uv_is_closing((uv_handle_t *)&child->lifeline))
        uv_close((uv_handle_t *)&child->lifeline, NULL);
}

void private_daemon_stop(private_daemon *child)
{
    if (!child)
        return;
    private_daemon_dismiss(child);
    uv_close((uv_handle_t *)&child->output, NULL);
    while (!child->has_ended)
        uv_run(&child->loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)&child->process, NULL);
    uv_run(&child->loop, UV_RUN_DEFAULT);
    uv_loop_close(&child->loop);
    free(child);
}
