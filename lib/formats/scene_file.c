#include "formats/scene_file.h"

#include "formats/file.h"

#include <ctype.h>
#include <string.h>

enum {
    PATH_BYTES = 4096,
    READ_BYTES = 1 << 16,
};

typedef struct channel {
    uv_pipe_t pipe;
    byte_array bytes;
} channel;

/* One run of lumel-import. */
typedef struct importer {
    uv_loop_t loop;
    uv_process_t process;
    channel output, messages;
    int64_t exit_status;
    int signal_number;
} importer;

const char *scene_file_foreign_format(const char *path)
{
    static const char *const formats[] = {"OBJ", "FBX", "DAE", "PLY", "STL"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(formats); i++) {
        size_t same = 0;
        while (formats[i][same] && toupper((unsigned char)dot[1 + same]) == formats[i][same])
            same++;
        if (!formats[i][same] && !dot[1 + same])
            return formats[i];
    }
    return NULL;
}

static void importer_on_exit(uv_process_t *process, int64_t exit_status, int signal_number)
{
    importer *child = process->data;
    child->exit_status = exit_status;
    child->signal_number = signal_number;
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

static uv_stdio_container_t channel_open(uv_loop_t *loop, channel *target)
{
    uv_pipe_init(loop, &target->pipe, 0);
    target->pipe.data = &target->bytes;
    return (uv_stdio_container_t){UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                                  {.stream = (uv_stream_t *)&target->pipe}};
}

/* Returns once the child has ended and has been heard out; the result is libuv's. */
static int importer_run(importer *child, char *program, const char *path)
{
    int cause = uv_loop_init(&child->loop);
    if (cause)
        return cause;
    char *arguments[] = {program, (char *)path, NULL};
    uv_stdio_container_t streams[] = {{.flags = UV_IGNORE},
                                      channel_open(&child->loop, &child->output),
                                      channel_open(&child->loop, &child->messages)};
    uv_process_options_t options = {.exit_cb = importer_on_exit,
                                    .file = program,
                                    .args = arguments,
                                    .stdio = streams,
                                    .stdio_count = COUNT_OF(streams)};
    child->process.data = child;
    cause = uv_spawn(&child->loop, &child->process, &options);
    for (size_t i = 1; i < COUNT_OF(streams) && !cause; i++)
        uv_read_start(streams[i].data.stream, channel_lend_buffer, channel_on_read);
    uv_run(&child->loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&child->process, NULL);
    uv_close((uv_handle_t *)&child->output.pipe, NULL);
    uv_close((uv_handle_t *)&child->messages.pipe, NULL);
    uv_run(&child->loop, UV_RUN_DEFAULT);
    uv_loop_close(&child->loop);
    return cause;
}

/* Collects the warnings and files, and yields the cause of a failure or NULL. Libraries may have written
 * other lines. */
static const char *messages_sort(byte_array *messages, text_array *warnings, text_array *files)
{
    const char *failure = NULL;
    ARRAY_PUSH(*messages, '\0');
    for (char *line = (char *)messages->items, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (strncmp(line, IMPORT_WARNING, strlen(IMPORT_WARNING)) == 0)
            ARRAY_PUSH(*warnings, text_copy(line + strlen(IMPORT_WARNING)));
        if (strncmp(line, IMPORT_FILE, strlen(IMPORT_FILE)) == 0)
            ARRAY_PUSH(*files, text_copy(line + strlen(IMPORT_FILE)));
        if (strncmp(line, IMPORT_FAILURE, strlen(IMPORT_FAILURE)) == 0)
            failure = line + strlen(IMPORT_FAILURE);
    }
    return failure;
}

static status importer_judge(importer *child, text_array *warnings, text_array *files, error *err)
{
    const char *failure = messages_sort(&child->messages.bytes, warnings, files);
    if (failure)
        return error_set(err, STATUS_INVALID, "%s", failure);
    if (child->signal_number)
        return error_set(
            err, STATUS_INVALID,
            "the importer crashed on it (signal %d), so it may be damaged or cyclic; export it again, as "
            "glTF if you can",
            child->signal_number);
    if (child->exit_status)
        return error_set(err, STATUS_IO, "lumel-import ended with status %d; run it on the file to see why",
                         (int)child->exit_status);
    return STATUS_OK;
}

static status document_import(const char *path, gltf_document *document, text_array *warnings, error *err)
{
    char own_path[PATH_BYTES] = "";
    uv_exepath(own_path, &(size_t){sizeof own_path});
    char *folder = path_folder(own_path);
    char *program = path_join(folder, "lumel-import");
    importer child = {0};
    int cause = importer_run(&child, program, path);
    status result = cause ? error_set(err, STATUS_IO, "cannot start %s: %s; keep it beside this program",
                                      program, uv_strerror(cause))
                          : importer_judge(&child, warnings, &document->files, err);
    if (result == STATUS_OK)
        result = gltf_document_parse(child.output.bytes.items, child.output.bytes.count, NULL, document, err);
    ARRAY_FREE(child.output.bytes);
    ARRAY_FREE(child.messages.bytes);
    free(program);
    free(folder);
    return result;
}

status scene_file_read(const char *path, gltf_document *document, text_array *warnings, error *err)
{
    if (!scene_file_foreign_format(path)) {
        TRY(gltf_document_read(path, document, err));
        if (!gltf_extension_is_used(document, "KHR_draco_mesh_compression"))
            return STATUS_OK;
        gltf_document_free(document);
    }
    if (document_import(path, document, warnings, err) == STATUS_OK)
        return STATUS_OK;
    return strncmp(err->message, path, strlen(path)) == 0 ? err->code : error_wrap(err, "%s", path);
}
