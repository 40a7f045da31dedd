#include "client/cli/edit_file.h"

#include "formats/common/file.h"
#include "formats/common/json.h"

#include <errno.h>
#include <string.h>

enum {
    LINE_MEBIBYTES = 256,
    LINE_LIMIT = LINE_MEBIBYTES << 20,
};

status edit_file_open(const char *path, edit_file *file, error *err)
{
    bool is_input = strcmp(path, "-") == 0;
    file->name = is_input ? "standard input" : path;
    file->folder = path_folder(path);
    file->stream = is_input ? stdin : fopen(path, "rb");
    if (!file->stream)
        return error_set(err, STATUS_NOT_FOUND, "%s: %s; check the name of the edit file", path,
                         strerror(errno));
    return STATUS_OK;
}

void edit_file_close(edit_file *file)
{
    if (file->stream && file->stream != stdin)
        fclose(file->stream);
    free(file->folder);
    free(file->line);
}

/* A line may give "if_version" beside the members of its one edit, or beside "edits". Takes over `parsed`,
 * and yields the edits alone. */
static json_t *line_unwrap(json_t *parsed)
{
    json_object_del(parsed, "if_version");
    json_t *edits = json_object_size(parsed) == 1 ? json_incref(json_object_get(parsed, "edits")) : NULL;
    if (edits)
        json_decref(parsed);
    return edits ? edits : parsed;
}

static status line_parse(const edit_file *file, size_t length, edit_line *line, error *err)
{
    json_t *parsed = NULL;
    if (json_parse(file->line, length, file->line_number, &parsed, err) != STATUS_OK) {
        error cause = *err;
        return error_set(err, STATUS_INVALID, "%s: %s; write each transaction as JSON on one line",
                         file->name, cause.message);
    }
    char *origin = text_format("%s, line %zu", file->name, file->line_number);
    const json_t *condition = json_object_get(parsed, "if_version");
    bool is_conditional = condition != NULL;
    json_int_t version = json_is_integer(condition) ? json_integer_value(condition) : -1;
    TRY(edit_line_create(line_unwrap(parsed), file->folder, origin, line, err));
    if (is_conditional && version < 0) {
        error_format(err, STATUS_INVALID, "%s: if_version must be a version, as `lumel status NAME` shows it",
                     line->origin);
        edit_line_free(line);
        return err->code;
    }
    if (is_conditional)
        transaction_require_version(line->edits, (uint64_t)version);
    return STATUS_OK;
}

/* As getline(), but a line may end in LF, CR LF or CR. It stops once the line is past the limit, since a
 * device might never end it, and it reads nothing beyond the line, since a pipe might have no more yet. */
static size_t line_read(edit_file *file)
{
    size_t length = 0;
    for (int byte; length <= LINE_LIMIT && (byte = getc_unlocked(file->stream)) != EOF;) {
        bool ends_last_line = byte == '\n' && file->is_after_return;
        file->is_after_return = byte == '\r';
        if (ends_last_line)
            continue;
        file->line = array_reserve(file->line, &file->capacity, length + 1, 1);
        file->line[length++] = (char)byte;
        if (byte == '\n' || byte == '\r')
            break;
    }
    return length;
}

status edit_file_next(edit_file *file, edit_line *line, error *err)
{
    for (size_t length; (length = line_read(file)) > 0;) {
        file->line_number++;
        if (length > LINE_LIMIT)
            return error_set(err, STATUS_LIMIT,
                             "%s: line %zu passes the limit of %d MiB; put meshes that large in a scene file",
                             file->name, file->line_number, LINE_MEBIBYTES);
        while (length > 0 && strchr(" \t\r\n", file->line[length - 1]))
            length--;
        if (length > json_mark_length(file->line, length))
            return line_parse(file, length, line, err);
    }
    if (ferror(file->stream))
        return error_set(err, STATUS_IO, "%s: %s", file->name, strerror(errno));
    return STATUS_OK;
}
