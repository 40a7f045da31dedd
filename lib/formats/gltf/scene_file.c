#include "formats/gltf/scene_file.h"

#include "base/environment.h"
#include "base/text.h"
#include "formats/common/child_process.h"
#include "formats/common/file.h"
#include "formats/gltf/load.h"

#include <ctype.h>
#include <string.h>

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

/* Collects the warnings and files, and yields the cause of a failure or NULL. Libraries may have written
 * other lines. */
static const char *messages_sort(byte_array *messages, text_array *warnings, text_array *files)
{
    const char *failure = NULL;
    for (char *line = (char *)messages->items, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        const char *warning = text_after(line, IMPORT_WARNING);
        const char *file = text_after(line, IMPORT_FILE);
        const char *cause = text_after(line, IMPORT_FAILURE);
        if (warning)
            ARRAY_PUSH(*warnings, text_copy(warning));
        if (file)
            ARRAY_PUSH(*files, text_copy(file));
        if (cause)
            failure = cause;
    }
    return failure;
}

static status importer_judge(child_outcome *child, text_array *warnings, text_array *files, error *err)
{
    const char *failure = messages_sort(&child->messages, warnings, files);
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
    char *program = environment_beside_program("lumel-import");
    child_outcome child = {0};
    int cause = child_run((char *[]){program, (char *)path, NULL}, &child);
    status result = cause ? error_set(err, STATUS_IO, "cannot start %s: %s; keep it beside this program",
                                      program, uv_strerror(cause))
                          : importer_judge(&child, warnings, &document->files, err);
    if (result == STATUS_OK)
        result = gltf_document_parse(child.output.items, child.output.count, NULL, document, err);
    child_outcome_free(&child);
    free(program);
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
