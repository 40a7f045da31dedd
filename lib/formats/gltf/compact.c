/* Removes what patching a document left unused, so that scene.glb holds no mesh twice. */
#include "formats/gltf/writer.h"

#include "base/text.h"
#include "formats/gltf/check.h"

#include <string.h>

/* The integers in a document that refer to the elements of one array. They are changed in place. */
static void references_add(json_t *references, json_t *owner, const char *key)
{
    size_t index = json_to_size(json_object_get(owner, key), NO_INDEX);
    if (index == NO_INDEX)
        return;
    json_t *own = json_from_size(index); /* shared with nothing, and not a real */
    json_object_set(owner, key, own);
    json_array_append_new(references, own);
}

static void references_add_each(json_t *references, const json_t *owners, const char *key)
{
    for (size_t i = 0; i < json_array_size(owners); i++)
        references_add(references, json_array_get(owners, i), key);
}

static void references_add_members(json_t *references, json_t *owner)
{
    for (void *at = json_object_iter(owner); at; at = json_object_iter_next(owner, at))
        references_add(references, owner, json_object_iter_key(at));
}

static bool *references_mark(const json_t *references, size_t count)
{
    bool *used = NEW(bool, count);
    for (size_t i = 0; i < json_array_size(references); i++)
        if (json_to_size(json_array_get(references, i), NO_INDEX) < count)
            used[json_to_size(json_array_get(references, i), 0)] = true;
    return used;
}

/* Replaces the array at `path` by its elements listed in `order`. Takes over `references`. */
static void elements_reorder(gltf_document *document, const char *path, const index_array *order,
                             json_t *references)
{
    size_t count = gltf_count(document, path);
    size_t *places = NEW(size_t, count);
    json_t *kept = json_array();
    for (size_t i = 0; i < order->count; i++) {
        places[order->items[i]] = i;
        json_array_append(kept, gltf_element(document, path, order->items[i]));
    }
    for (size_t i = 0; i < json_array_size(references); i++) {
        json_t *reference = json_array_get(references, i);
        if (json_to_size(reference, NO_INDEX) < count)
            json_integer_set(reference, (json_int_t)places[json_to_size(reference, 0)]);
    }
    json_put(document->root, path, kept);
    if (order->count == 0)
        json_erase(document->root, path);
    json_decref(references);
    free(places);
}

static void elements_drop_unused(gltf_document *document, const char *path, json_t *references)
{
    bool *used = references_mark(references, gltf_count(document, path));
    index_array order = {0};
    for (size_t i = 0; i < gltf_count(document, path); i++)
        if (used[i])
            ARRAY_PUSH(order, (uint32_t)i);
    elements_reorder(document, path, &order, references);
    ARRAY_FREE(order);
    free(used);
}

static json_t *mesh_references(const gltf_document *document)
{
    json_t *references = json_array();
    references_add_each(references, json_at(document->root, "nodes"), "mesh");
    return references;
}

/* The source's meshes keep their numbers, even those that no node uses. */
static void meshes_settle(gltf_writer *writer)
{
    json_t *references = mesh_references(writer->document);
    size_t count = gltf_count(writer->document, "meshes");
    bool *used = references_mark(references, count);
    for (size_t i = 0; i < writer->spare_meshes.count; i++)
        used[writer->spare_meshes.items[i]] = true;
    index_array order = {0};
    for (size_t i = 0; i < writer->first_new_mesh; i++)
        ARRAY_PUSH(order, (uint32_t)i);
    for (size_t i = writer->first_new_mesh; i < count; i++) {
        size_t origin = writer->mesh_origins.items[i - writer->first_new_mesh];
        if (used[i] && origin < writer->first_new_mesh && !used[origin]) {
            order.items[origin] = (uint32_t)i;
            used[origin] = true;
        } else if (used[i]) {
            ARRAY_PUSH(order, (uint32_t)i);
        }
    }
    elements_reorder(writer->document, "meshes", &order, references);
    ARRAY_FREE(order);
    free(used);
}

/* Drops the elements that edits removed, but for those that something still refers to. */
static void elements_drop_removed(gltf_document *document, const char *path, json_t *references)
{
    for (size_t i = 0; i < gltf_count(document, path); i++)
        if (!gltf_is_removed(gltf_element(document, path, i)))
            json_array_append_new(references, json_from_size(i));
    elements_drop_unused(document, path, references);
}

static json_t *material_references(const gltf_document *document)
{
    json_t *references = json_array();
    for (size_t i = 0; i < gltf_count(document, "meshes"); i++) {
        const json_t *primitives = json_at(gltf_element(document, "meshes", i), "primitives");
        references_add_each(references, primitives, "material");
        for (size_t k = 0; k < json_array_size(primitives); k++)
            references_add_each(
                references,
                json_at(json_array_get(primitives, k), "extensions/KHR_materials_variants/mappings"),
                "material");
    }
    return references;
}

static json_t *accessor_references(const gltf_document *document)
{
    json_t *references = json_array();
    for (size_t i = 0; i < gltf_count(document, "meshes"); i++) {
        const json_t *primitives = json_at(gltf_element(document, "meshes", i), "primitives");
        references_add_each(references, primitives, "indices");
        for (size_t k = 0; k < json_array_size(primitives); k++) {
            references_add_members(references, json_at(json_array_get(primitives, k), "attributes"));
            const json_t *targets = json_at(json_array_get(primitives, k), "targets");
            for (size_t target = 0; target < json_array_size(targets); target++)
                references_add_members(references, json_array_get(targets, target));
        }
    }
    references_add_each(references, json_at(document->root, "skins"), "inverseBindMatrices");
    for (size_t i = 0; i < gltf_count(document, "animations"); i++) {
        const json_t *samplers = json_at(gltf_element(document, "animations", i), "samplers");
        references_add_each(references, samplers, "input");
        references_add_each(references, samplers, "output");
    }
    return references;
}

/* Every "bufferView" in the document, but for those in other programs' extras. */
static void view_references_add(json_t *references, json_t *value, bool in_extras)
{
    if (!in_extras)
        references_add(references, value, "bufferView");
    for (size_t i = 0; !in_extras && i < json_array_size(value); i++)
        view_references_add(references, json_array_get(value, i), false);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        if (!in_extras || text_after(key, EXTRA_PREFIX))
            view_references_add(references, json_object_iter_value(at), strcmp(key, "extras") == 0);
    }
}

static void binary_repack(gltf_document *document)
{
    size_t total = 0;
    for (size_t i = 0; i < gltf_count(document, "bufferViews"); i++)
        total += json_size_at(gltf_element(document, "bufferViews", i), "byteLength", 0);
    if (total >= document->binary.count) /* nothing to gain: it is full, or views overlap */
        return;
    byte_array packed = {0};
    for (size_t i = 0; i < gltf_count(document, "bufferViews"); i++) {
        size_t size = 0;
        const uint8_t *bytes = gltf_view_bytes(document, i, &size);
        size_t misalignment = (size_t)(bytes - document->binary.items) % sizeof(float);
        while (packed.count % sizeof(float) != misalignment)
            ARRAY_PUSH(packed, 0);
        json_put(gltf_element(document, "bufferViews", i), "byteOffset", json_from_size(packed.count));
        byte_array_append(&packed, bytes, size);
    }
    ARRAY_FREE(document->binary);
    document->binary = packed;
}

/* An extension that Lumel does not know might refer to any array by its number. */
static bool extensions_are_known(const gltf_document *document)
{
    for (size_t i = 0; i < gltf_count(document, "extensionsUsed"); i++)
        if (!gltf_extension_is_known(json_string_value(gltf_element(document, "extensionsUsed", i))))
            return false;
    return true;
}

void gltf_compact(gltf_writer *writer)
{
    gltf_document *document = writer->document;
    meshes_settle(writer);
    if (!extensions_are_known(document))
        return;
    elements_drop_removed(document, "meshes", mesh_references(document));
    elements_drop_removed(document, "materials", material_references(document));
    elements_drop_unused(document, "accessors", accessor_references(document));
    json_t *view_references = json_array();
    view_references_add(view_references, document->root, false);
    elements_drop_unused(document, "bufferViews", view_references);
    binary_repack(document);
}
