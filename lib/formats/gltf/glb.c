#include "formats/gltf/glb.h"

#include "base/maths.h"

#include <string.h>

enum {
    GLB_MAGIC = 0x46546C67,
    GLB_VERSION = 2,
    CHUNK_JSON = 0x4E4F534A,
    CHUNK_BINARY = 0x004E4942,
};

typedef struct glb_header {
    uint32_t magic, version, size;
} glb_header;

typedef struct chunk_header {
    uint32_t size, type;
} chunk_header;

bool glb_has_signature(span file)
{
    return file.size >= sizeof(uint32_t) && memcmp(file.data, &(uint32_t){GLB_MAGIC}, sizeof(uint32_t)) == 0;
}

status glb_split(span file, span *text, span *binary, error *err)
{
    glb_header header = {0};
    memcpy(&header, file.data, MIN(file.size, sizeof header));
    if (file.size < sizeof header || header.size > file.size)
        return error_set(err, STATUS_INVALID, "the file is cut short after %zu bytes; export it again",
                         file.size);
    if (header.version != GLB_VERSION)
        return error_set(err, STATUS_INVALID, "this is GLB version %u; export it as glTF 2.0",
                         header.version);

    *text = (span){0};
    for (size_t at = sizeof header; at + sizeof(chunk_header) <= header.size;) {
        chunk_header chunk;
        memcpy(&chunk, file.data + at, sizeof chunk);
        at += sizeof chunk;
        if (chunk.size > header.size - at)
            return error_set(err, STATUS_INVALID, "a chunk runs past the end of the file; export it again");
        span *target = chunk.type == CHUNK_JSON ? text : chunk.type == CHUNK_BINARY ? binary : NULL;
        if (target && !target->data)
            *target = (span){file.data + at, chunk.size};
        at += chunk.size;
    }
    if (!text->data)
        return error_set(err, STATUS_INVALID, "the file has no JSON chunk; export it again");
    while (text->size > 0 && text->data[text->size - 1] == '\0')
        text->size--;
    return STATUS_OK;
}

static size_t padded_size(span content)
{
    return (content.size + GLB_ALIGNMENT - 1) / GLB_ALIGNMENT * GLB_ALIGNMENT;
}

static void chunk_append(byte_array *file, uint32_t type, span content, uint8_t filler)
{
    byte_array_append(file, &(chunk_header){(uint32_t)padded_size(content), type}, sizeof(chunk_header));
    byte_array_append(file, content.data, content.size);
    for (size_t size = content.size; size < padded_size(content); size++)
        ARRAY_PUSH(*file, filler);
}

status glb_join(span text, span binary, byte_array *file, error *err)
{
    size_t size = sizeof(glb_header) + sizeof(chunk_header) + padded_size(text) +
                  (binary.size > 0 ? sizeof(chunk_header) + padded_size(binary) : 0);
    if (size > UINT32_MAX)
        return error_set(err, STATUS_LIMIT, "a .glb file cannot hold more than 4 GiB; split the scene");
    byte_array_append(file, &(glb_header){GLB_MAGIC, GLB_VERSION, (uint32_t)size}, sizeof(glb_header));
    chunk_append(file, CHUNK_JSON, text, ' ');
    if (binary.size > 0)
        chunk_append(file, CHUNK_BINARY, binary, 0);
    return STATUS_OK;
}
