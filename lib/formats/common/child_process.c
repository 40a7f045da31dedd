#include "formats/common/child_process.h"

#include <uv.h>

enum {
    READ_BYTES = 1 << 16,
};

static void child_on_exit(uv_process_t *process, int64_t exit_status, int signal_number)
{
    child_outcome *outcome = process->data;
    outcome->exit_status = exit_status;
    outcome->signal_number = signal_number;
}

static void channel_lend_buffer(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    byte_array *bytes = pipe->data;
    ARRAY_RESERVE(*bytes, bytes->count + READ_BYTES);
    *buffer = uv_buf_init((char *)bytes->items + bytes->count, READ_BYTES);
}

static void channel_on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    if (size < 0)
        uv_read_stop(pipe);
    else
        ((byte_array *)pipe->data)->count += (size_t)size;
}

static uv_stdio_container_t channel_open(uv_loop_t *loop, uv_pipe_t *pipe, byte_array *bytes)
{
    uv_pipe_init(loop, pipe, 0);
    pipe->data = bytes;
    return (uv_stdio_container_t){UV_CREATE_PIPE | UV_WRITABLE_PIPE, {.stream = (uv_stream_t *)pipe}};
}

static void channel_close(uv_pipe_t *pipe)
{
    byte_array *bytes = pipe->data;
    ARRAY_PUSH(*bytes, '\0');
    bytes->count--;
    uv_close((uv_handle_t *)pipe, NULL);
}

int child_run(char **arguments, child_outcome *outcome)
{
    uv_loop_t loop;
    int cause = uv_loop_init(&loop);
    if (cause)
        return cause;
    uv_pipe_t output;
    uv_pipe_t messages;
    uv_stdio_container_t streams[] = {{.flags = UV_IGNORE},
                                      channel_open(&loop, &output, &outcome->output),
                                      channel_open(&loop, &messages, &outcome->messages)};
    uv_process_options_t options = {.exit_cb = child_on_exit,
                                    .file = arguments[0],
                                    .args = arguments,
                                    .stdio = streams,
                                    .stdio_count = COUNT_OF(streams)};
    uv_process_t process = {.data = outcome};
    cause = uv_spawn(&loop, &process, &options);
    for (size_t i = 1; i < COUNT_OF(streams) && !cause; i++)
        uv_read_start(streams[i].data.stream, channel_lend_buffer, channel_on_read);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&process, NULL);
    channel_close(&output);
    channel_close(&messages);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return cause;
}

void child_outcome_free(child_outcome *outcome)
{
    ARRAY_FREE(outcome->output);
    ARRAY_FREE(outcome->messages);
}
