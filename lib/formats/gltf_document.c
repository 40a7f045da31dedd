#include "formats/gltf_document.h"

#include "base/maths.h"
#include "formats/file.h"

#include <string.h>

enum {
    GLB_MAGIC = 0x46546C67,
    GLB_VERSION = 2,
    CHUNK_JSON = 0x4E4F534A,
    CHUNK_BINARY = 0x004E4942,
    ALIGNMENT = 4,
};

typedef struct glb_header {
    uint32_t magic, version, size;
} glb_header;

typedef struct chunk_header {
    uint32_t size, type;
} chunk_header;

typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

json_t *gltf_element(const gltf_document *document, const char *path, size_t index)
{
    return json_array_get(json_at(document->root, path), index);
}

size_t gltf_count(const gltf_document *document, const char *path)
{
    return json_array_size(json_at(document->root, path));
}

json_t *gltf_scene(const gltf_document *document)
{
    return gltf_element(document, "scenes", json_size_at(document->root, "scene", 0));
}

const uint8_t *gltf_view_bytes(const gltf_document *document, size_t view, size_t *size)
{
    const json_t *entry = gltf_element(document, "bufferViews", view);
    *size = json_size_at(entry, "byteLength", 0);
    return document->binary.items + json_size_at(entry, "byteOffset", 0);
}

static void bytes_align(byte_array *bytes, uint8_t filler)
{
    while (bytes->count % ALIGNMENT)
        ARRAY_PUSH(*bytes, filler);
}

size_t gltf_view_add(gltf_document *document, const void *data, size_t size)
{
    bytes_align(&document->binary, 0);
    json_t *view = json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)document->binary.count,
                             "byteLength", (json_int_t)size);
    byte_array_append(&document->binary, data, size);
    return json_push(document->root, "bufferViews", view);
}

static size_t names_find(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return i;
    return NO_INDEX;
}

bool gltf_extension_is_used(const gltf_document *document, const char *name)
{
    return names_find(json_at(document->root, "extensionsUsed"), name) != NO_INDEX ||
           names_find(json_at(document->root, "extensionsRequired"), name) != NO_INDEX;
}

void gltf_extension_use(gltf_document *document, const char *name)
{
    if (!gltf_extension_is_used(document, name))
        json_push(document->root, "extensionsUsed", json_string(name));
}

void gltf_extension_drop(gltf_document *document, const char *name)
{
    static const char *const lists[] = {"extensionsUsed", "extensionsRequired"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *names = json_at(document->root, lists[i]);
        json_array_remove(names, names_find(names, name));
        if (json_array_size(names) == 0)
            json_erase(document->root, lists[i]);
    }
}

static status glb_split(span file, span *text, span *binary, error *err)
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

/* Such a buffer is the room for decoded data, or a copy of it for those who cannot decode. */
static bool buffer_is_stand_in(const gltf_document *document, size_t index)
{
    const json_t *buffer = gltf_element(document, "buffers", index);
    return json_is_true(json_at(buffer, GLTF_MESHOPT "/fallback")) ||
           (index > 0 && !json_at(buffer, "uri") &&
            gltf_extension_is_used(document, "EXT_meshopt_compression"));
}

static status buffer_append(gltf_document *document, size_t index, span chunk, const char *folder, error *err)
{
    const json_t *buffer = gltf_element(document, "buffers", index);
    const char *uri = json_text_at(buffer, "uri");
    size_t size = json_size_at(buffer, "byteLength", 0);
    if (buffer_is_stand_in(document, index))
        return STATUS_OK;
    byte_array loaded = {0};
    if (uri)
        TRY(gltf_uri_read(document, uri, folder, &loaded, err));
    span source = uri ? (span){loaded.items, loaded.count} : index == 0 ? chunk : (span){0};

    status result = STATUS_OK;
    if (source.size < size)
        result = error_set(err, STATUS_INVALID, "holds %zu of its %zu bytes; export the file again",
                           source.size, size);
    else if (document->binary.count + size > FILE_SIZE_LIMIT)
        result = error_set(err, STATUS_LIMIT, "the buffers pass the limit of 4 GiB; split the scene");
    else
        byte_array_append(&document->binary, source.data, size);
    ARRAY_FREE(loaded);
    return result;
}

/* `starts` gives the place of each buffer in the merged one. */
static status views_rebase(gltf_document *document, const size_t *starts, error *err)
{
    for (size_t i = 0; i < gltf_count(document, "bufferViews"); i++) {
        json_t *view = gltf_element(document, "bufferViews", i);
        view = json_at(view, GLTF_MESHOPT) ? json_at(view, GLTF_MESHOPT) : view;
        size_t buffer = json_size_at(view, "buffer", 0);
        size_t offset = json_size_at(view, "byteOffset", 0);
        size_t room = json_size_at(gltf_element(document, "buffers", buffer), "byteLength", 0);
        if (offset + json_size_at(view, "byteLength", 0) > room || buffer_is_stand_in(document, buffer))
            return error_set(err, STATUS_INVALID,
                             "bufferViews[%zu] runs past the end of its buffer; export the file again", i);
        if (buffer > 0) {
            json_put(view, "buffer", json_integer(0));
            json_put(view, "byteOffset", json_from_size(starts[buffer] + offset));
        }
    }
    return STATUS_OK;
}

static status buffers_merge(gltf_document *document, span chunk, const char *folder, error *err)
{
    size_t count = gltf_count(document, "buffers");
    size_t *starts = NEW(size_t, count);
    status result = STATUS_OK;
    for (size_t i = 0; i < count && result == STATUS_OK; i++) {
        bytes_align(&document->binary, 0);
        starts[i] = document->binary.count;
        if (buffer_append(document, i, chunk, folder, err) != STATUS_OK)
            result = error_wrap(err, "buffers[%zu]", i);
    }
    if (result == STATUS_OK)
        result = views_rebase(document, starts, err);
    free(starts);
    return result;
}

const char *gltf_image_media_type(const byte_array *bytes)
{
    static const struct {
        const char *start, *type;
    } signatures[] = {{"\x89PNG", "image/png"},
                      {"\xFF\xD8", "image/jpeg"},
                      {"RIFF", "image/webp"},
                      {"\xABKTX", "image/ktx2"}};
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t length = strlen(signatures[i].start);
        if (bytes->count >= length && memcmp(bytes->items, signatures[i].start, length) == 0)
            return signatures[i].type;
    }
    return NULL;
}

void gltf_image_embed(gltf_document *document, json_t *image, const byte_array *bytes)
{
    const char *type = gltf_image_media_type(bytes);
    json_put(image, "bufferView", json_from_size(gltf_view_add(document, bytes->items, bytes->count)));
    json_put(image, "mimeType", json_string(type ? type : "application/octet-stream"));
    json_erase(image, "uri");
}

static void images_embed(gltf_document *document, const char *folder)
{
    for (size_t i = 0; i < gltf_count(document, "images"); i++) {
        json_t *image = gltf_element(document, "images", i);
        const char *uri = json_text_at(image, "uri");
        byte_array bytes = {0};
        if (uri && gltf_uri_read(document, uri, folder, &bytes, &(error){0}) == STATUS_OK && bytes.count > 0)
            gltf_image_embed(document, image, &bytes);
        ARRAY_FREE(bytes);
    }
}

/* Marks all that hangs from the roots. Without recursion, since a chain of nodes can be very long. */
static void nodes_reach(const gltf_document *document, const index_array *roots, bool *is_reached)
{
    index_array pending = {0};
    for (size_t i = 0; i < roots->count; i++)
        ARRAY_PUSH(pending, roots->items[i]);
    while (pending.count > 0) {
        size_t node = pending.items[--pending.count];
        const json_t *children = json_at(gltf_element(document, "nodes", node), "children");
        for (size_t i = 0; !is_reached[node] && i < json_array_size(children); i++)
            ARRAY_PUSH(pending, (uint32_t)json_to_size(json_array_get(children, i), 0));
        is_reached[node] = true;
    }
    ARRAY_FREE(pending);
}

static index_array roots_find(const gltf_document *document)
{
    size_t count = gltf_count(document, "nodes");
    bool *has_parent = NEW(bool, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *children = json_at(gltf_element(document, "nodes", i), "children");
        for (size_t k = 0; k < json_array_size(children); k++)
            has_parent[json_to_size(json_array_get(children, k), 0)] = true;
    }
    index_array roots = {0};
    for (size_t i = 0; i < count; i++)
        if (!has_parent[i])
            ARRAY_PUSH(roots, (uint32_t)i);
    free(has_parent);
    return roots;
}

/* A file without scenes gets one of all the nodes that have no parent, and that must leave none out. */
static status scene_ensure(gltf_document *document, error *err)
{
    if (gltf_scene(document))
        return STATUS_OK;
    index_array roots = roots_find(document);
    json_push(document->root, "scenes", json_object());
    for (size_t i = 0; i < roots.count; i++)
        json_push(gltf_scene(document), "nodes", json_from_size(roots.items[i]));
    size_t count = gltf_count(document, "nodes");
    bool *is_reached = NEW(bool, count);
    nodes_reach(document, &roots, is_reached);
    size_t lost = 0;
    while (lost < count && is_reached[lost])
        lost++;
    free(is_reached);
    ARRAY_FREE(roots);
    if (lost < count)
        return error_set(err, STATUS_INVALID, "nodes[%zu] hangs from a cycle; export the file again", lost);
    return STATUS_OK;
}

status gltf_document_parse(const uint8_t *bytes, size_t size, const char *folder, gltf_document *document,
                           error *err)
{
    span text = {bytes, size};
    span chunk = {0};
    if (size == 0)
        return error_set(err, STATUS_INVALID, "the file is empty; export it again");
    bool is_binary = size >= sizeof(uint32_t) && memcmp(bytes, &(uint32_t){GLB_MAGIC}, sizeof(uint32_t)) == 0;
    if (is_binary)
        TRY(glb_split((span){bytes, size}, &text, &chunk, err));
    if (json_parse(text.data, text.size, 1, &document->root, err) != STATUS_OK)
        return error_wrap(
            err,
            is_binary || (size > json_mark_length(bytes, size) && bytes[json_mark_length(bytes, size)] == '{')
                ? "damaged; export it again"
                : "not a glTF file, nor named .obj, .fbx, .dae, .ply or .stl; export it as one of those");
    TRY(gltf_check(document->root, err));
    TRY(buffers_merge(document, chunk, folder, err));
    TRY(gltf_meshopt_decode(document, err));
    images_embed(document, folder);
    return scene_ensure(document, err);
}

status gltf_document_read(const char *path, gltf_document *document, error *err)
{
    byte_array bytes = {0};
    TRY(file_read(path, &bytes, err));
    char *folder = path_folder(path);
    status result = gltf_document_parse(bytes.items, bytes.count, folder, document, err);
    free(folder);
    ARRAY_FREE(bytes);
    return result == STATUS_OK ? result : error_wrap(err, "%s", path);
}

void gltf_document_free(gltf_document *document)
{
    json_decref(document->root);
    ARRAY_FREE(document->binary);
    text_array_free(&document->files);
    document->root = NULL;
}

json_t *gltf_root_create(void)
{
    return json_pack("{s{ss ss} si s[{}]}", "asset", "version", "2.0", "generator", "Lumel", "scene", 0,
                     "scenes");
}

static void chunk_append(byte_array *glb, uint32_t type, const byte_array *content)
{
    byte_array_append(glb, &(chunk_header){(uint32_t)content->count, type}, sizeof(chunk_header));
    byte_array_append(glb, content->items, content->count);
}

status gltf_document_encode(gltf_document *document, byte_array *glb, error *err)
{
    byte_array *binary = &document->binary;
    bytes_align(binary, 0);
    if (binary->count > 0)
        json_put(document->root, "buffers", json_pack("[{sI}]", "byteLength", (json_int_t)binary->count));
    else
        json_erase(document->root, "buffers");

    byte_array text = {.items = (uint8_t *)json_dumps(document->root, JSON_COMPACT)};
    text.count = text.capacity = strlen((char *)text.items);
    bytes_align(&text, ' ');
    size_t size = sizeof(glb_header) + sizeof(chunk_header) + text.count +
                  (binary->count > 0 ? sizeof(chunk_header) + binary->count : 0);
    if (size <= FILE_SIZE_LIMIT) {
        byte_array_append(glb, &(glb_header){GLB_MAGIC, GLB_VERSION, (uint32_t)size}, sizeof(glb_header));
        chunk_append(glb, CHUNK_JSON, &text);
        if (binary->count > 0)
            chunk_append(glb, CHUNK_BINARY, binary);
    }
    ARRAY_FREE(text);
    if (size > FILE_SIZE_LIMIT)
        return error_set(err, STATUS_LIMIT, "a .glb file cannot hold more than 4 GiB; split the scene");
    return STATUS_OK;
}
