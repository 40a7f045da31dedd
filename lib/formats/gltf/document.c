#include "formats/gltf/document.h"

#include "formats/gltf/glb.h"

#include <string.h>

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

size_t gltf_view_add(gltf_document *document, const void *data, size_t size)
{
    byte_array_align(&document->binary, GLB_ALIGNMENT);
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

void gltf_extension_require(gltf_document *document, const char *name)
{
    gltf_extension_use(document, name);
    if (names_find(json_at(document->root, "extensionsRequired"), name) == NO_INDEX)
        json_push(document->root, "extensionsRequired", json_string(name));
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

const char *gltf_image_media_type(const byte_array *bytes)
{
    static const struct {
        size_t offset;
        const char *mark, *type;
    } signatures[] = {{0, "\x89PNG", "image/png"},   {0, "\xFF\xD8", "image/jpeg"},
                      {8, "WEBP", "image/webp"},     {0, "\xABKTX", "image/ktx2"},
                      {4, "ftypavif", "image/avif"}, {0, "DDS ", "image/vnd-ms.dds"}};
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t offset = signatures[i].offset;
        size_t length = strlen(signatures[i].mark);
        if (bytes->count >= offset + length && memcmp(bytes->items + offset, signatures[i].mark, length) == 0)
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

status gltf_document_encode(gltf_document *document, byte_array *glb, error *err)
{
    byte_array *binary = &document->binary;
    byte_array_align(binary, GLB_ALIGNMENT);
    if (binary->count > 0)
        json_put(document->root, "buffers", json_pack("[{sI}]", "byteLength", (json_int_t)binary->count));
    else
        json_erase(document->root, "buffers");
    char *text = json_dumps(document->root, JSON_COMPACT);
    status result =
        glb_join((span){(uint8_t *)text, strlen(text)}, (span){binary->items, binary->count}, glb, err);
    free(text);
    return result;
}
