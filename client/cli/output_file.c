#include "client/cli/output_file.h"

#include "formats/common/file.h"
#include "formats/common/staging.h"
#include "formats/gltf/glb.h"

#include <string.h>

/* The command that writes each kind, which is also the generator that a .glb file names. */
static const char *const commands[] = {
    [OUTPUT_FILE_PICTURE] = "lumel render",
    [OUTPUT_FILE_UNLIT] = "lumel convert",
    [OUTPUT_FILE_SCENE] = "lumel save",
};

/* A PNG chunk: its length, its type, a keyword, a text, and their CRC. */
static const char picture_mark[] = "\0\0\0\x15tEXtSoftware\0lumel render\x17\x03\x88\xAB";

enum {
    PICTURE_MARK_BYTES = sizeof picture_mark - 1,
    PNG_HEADER_BYTES = 33, /* the signature and the IHDR chunk, which the mark follows */
};

static status glb_parse(const byte_array *file, json_t **root, span *binary, error *err)
{
    span whole = {file->items, file->count};
    span text = {0};
    if (!glb_has_signature(whole))
        return error_set(err, STATUS_INVALID, "it is no .glb file");
    TRY(glb_split(whole, &text, binary, err));
    return json_parse(text.data, text.size, 1, root, err);
}

static bool content_has_mark(const byte_array *content, output_kind kind)
{
    if (kind == OUTPUT_FILE_PICTURE)
        return content->count >= PNG_HEADER_BYTES + PICTURE_MARK_BYTES &&
               memcmp(content->items + PNG_HEADER_BYTES, picture_mark, PICTURE_MARK_BYTES) == 0;
    json_t *root = NULL;
    bool has_mark = glb_parse(content, &root, &(span){0}, &(error){0}) == STATUS_OK &&
                    json_text_is(root, "asset/generator", commands[kind]);
    json_decref(root);
    return has_mark;
}

static status content_mark(const byte_array *content, output_kind kind, byte_array *marked, error *err)
{
    if (kind == OUTPUT_FILE_PICTURE) {
        byte_array_append(marked, content->items, PNG_HEADER_BYTES);
        byte_array_append(marked, picture_mark, PICTURE_MARK_BYTES);
        byte_array_append(marked, content->items + PNG_HEADER_BYTES, content->count - PNG_HEADER_BYTES);
        return STATUS_OK;
    }
    json_t *root = NULL;
    span binary = {0};
    TRY(glb_parse(content, &root, &binary, err));
    json_put(root, "asset/generator", json_string(commands[kind]));
    char *text = json_dumps(root, JSON_COMPACT);
    status result = glb_join((span){(const uint8_t *)text, strlen(text)}, binary, marked, err);
    free(text);
    json_decref(root);
    return result;
}

status output_file_check(const char *path, output_kind kind, error *err)
{
    char *folder = path_folder(path);
    bool has_folder = file_exists(folder);
    free(folder);
    if (!has_folder)
        return error_set(err, STATUS_IO, "%s: cannot be written: its folder does not exist", path);
    if (!file_is_regular(path))
        return STATUS_OK;
    byte_array content = {0};
    TRY(file_read(path, &content, err));
    bool may_replace = content.count == 0 || content_has_mark(&content, kind);
    ARRAY_FREE(content);
    if (!may_replace)
        return error_set(err, STATUS_INVALID,
                         "%s is not an earlier output of %s, so it is left alone; choose another name, or "
                         "delete it",
                         path, commands[kind]);
    return STATUS_OK;
}

status output_file_write(const char *path, output_kind kind, const byte_array *content, error *err)
{
    TRY(output_file_check(path, kind, err));
    bool is_special = file_exists(path) && !file_is_regular(path);
    byte_array marked = {0};
    status result = content_mark(content, kind, &marked, err);
    if (result == STATUS_OK)
        result = (is_special ? file_write : staging_replace_file)(path, marked.items, marked.count, err);
    ARRAY_FREE(marked);
    return result;
}
