/* Files in memory. The linker sends every read here (see rules.mk), so no input can name a real file, and
 * each file ends where its block does, so that the sanitizer sees a read past it. */
#include "fuzz.h"

#include "client/lib/json_value.h"

#include <string.h>

status folder_read(const char *path, byte_array *bytes, error *err) __asm__("__wrap_file_read");
bool folder_holds(const char *path) __asm__("__wrap_file_is_regular");
bool folder_has(const char *path) __asm__("__wrap_file_exists");

typedef struct held_file {
    char *name;
    byte_array bytes;
} held_file;

static ARRAY(held_file) folder;

static const held_file *folder_find(const char *path)
{
    for (size_t i = folder.count; i-- > 0;)
        if (strcmp(folder.items[i].name, path) == 0)
            return &folder.items[i];
    return NULL;
}

bool folder_holds(const char *path)
{
    return folder_find(path);
}

bool folder_has(const char *path)
{
    return folder_holds(path);
}

status folder_read(const char *path, byte_array *bytes, error *err)
{
    const held_file *file = folder_find(path);
    if (!file)
        return error_set(err, STATUS_NOT_FOUND, "%s: no such file", path);
    size_t size = file->bytes.count;
    *bytes = (byte_array){NEW(uint8_t, size + 1), size, size + 1};
    if (size)
        memcpy(bytes->items, file->bytes.items, size);
    return STATUS_OK;
}

void folder_add(const char *name, byte_array bytes)
{
    ARRAY_PUSH(folder, (held_file){text_copy(name), bytes});
}

static void json_append(const msgpack_object *value, byte_array *bytes)
{
    json_t *converted = value_to_json(value);
    char *text = json_dumps(converted, JSON_COMPACT | JSON_ENCODE_ANY);
    byte_array_append(bytes, text, strlen(text));
    ARRAY_PUSH(*bytes, '\n');
    free(text);
    json_decref(converted);
}

static void chunk_append(const char *type, const void *data, size_t size, byte_array *bytes)
{
    byte_array_append(bytes, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    byte_array_append(bytes, type, sizeof(uint32_t));
    byte_array_append(bytes, data, size);
}

static void glb_append(const msgpack_object *document, msgpack_object_bin binary, byte_array *bytes)
{
    byte_array text = {0};
    byte_array chunks = {0};
    json_append(document, &text);
    chunk_append("JSON", text.items, text.count, &chunks);
    chunk_append("BIN", binary.ptr, binary.size, &chunks);
    uint32_t version_and_size[] = {2, (uint32_t)(3 * sizeof(uint32_t) + chunks.count)};
    byte_array_append(bytes, "glTF", sizeof(uint32_t));
    byte_array_append(bytes, version_and_size, sizeof version_and_size);
    byte_array_append(bytes, chunks.items, chunks.count);
    ARRAY_FREE(text);
    ARRAY_FREE(chunks);
}

static byte_array file_render(const msgpack_object *content)
{
    byte_array bytes = {0};
    if (content->type == MSGPACK_OBJECT_BIN)
        byte_array_append(&bytes, content->via.bin.ptr, content->via.bin.size);
    else if (content->type == MSGPACK_OBJECT_ARRAY)
        for (uint32_t line = 0; line < content->via.array.size; line++)
            json_append(&content->via.array.ptr[line], &bytes);
    else if (value_member(content, "document"))
        glb_append(value_member(content, "document"), value_bytes(value_member(content, "binary")), &bytes);
    else
        json_append(content, &bytes);
    return bytes;
}

bool folder_mount(const uint8_t *data, size_t size)
{
    message input;
    if (message_parse(data, size, &input, &(error){0}) != STATUS_OK)
        return false;
    for (uint32_t i = 0; input.root.type == MSGPACK_OBJECT_MAP && i < input.root.via.map.size; i++) {
        char *name = value_text_copy(&input.root.via.map.ptr[i].key);
        if (name)
            folder_add(name, file_render(&input.root.via.map.ptr[i].val));
        free(name);
    }
    message_free(&input);
    return true;
}

void folder_unmount(void)
{
    for (size_t i = 0; i < folder.count; i++) {
        free(folder.items[i].name);
        ARRAY_FREE(folder.items[i].bytes);
    }
    ARRAY_FREE(folder);
}

void layout_reseal(uint8_t *bytes, size_t size)
{
    if (size > sizeof(content_hash)) {
        content_hash check = content_hash_of(bytes, size - sizeof check);
        memcpy(bytes + size - sizeof check, &check, sizeof check);
    }
}
