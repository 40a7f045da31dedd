#include "formats/gltf/load.h"

#include "formats/common/file.h"
#include "formats/gltf/check.h"
#include "formats/gltf/glb.h"
#include "formats/gltf/meshopt.h"
#include "formats/gltf/uri.h"

/* Such a buffer is the room for decoded data, or a copy of it for those who cannot decode. */
static bool buffer_is_stand_in(const gltf_document *document, size_t index)
{
    const json_t *buffer = gltf_element(document, "buffers", index);
    return json_is_true(json_at(buffer, GLTF_MESHOPT "/fallback")) ||
           (index > 0 && !json_at(buffer, "uri") &&
            (gltf_extension_is_used(document, "EXT_meshopt_compression") ||
             gltf_extension_is_used(document, "KHR_meshopt_compression")));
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
        byte_array_align(&document->binary, GLB_ALIGNMENT);
        starts[i] = document->binary.count;
        if (buffer_append(document, i, chunk, folder, err) != STATUS_OK)
            result = error_wrap(err, "buffers[%zu]", i);
    }
    if (result == STATUS_OK)
        result = views_rebase(document, starts, err);
    free(starts);
    return result;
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
    bool is_binary = glb_has_signature(text);
    if (is_binary)
        TRY(glb_split((span){bytes, size}, &text, &chunk, err));
    if (json_parse(text.data, text.size, 1, &document->root, err) != STATUS_OK)
        return error_wrap(
            err,
            is_binary || (size > json_mark_length(bytes, size) && bytes[json_mark_length(bytes, size)] == '{')
                ? "damaged; export it again"
                : "not a glTF file, nor named .obj, .fbx, .dae, .ply or .stl; export it as one of those");
    gltf_meshopt_unify(document);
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
