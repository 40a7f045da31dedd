#include "client/import/draco.h"

#include "client/import/assimp_read.h"
#include "client/import/confine.h"
#include "formats/gltf/accessor.h"
#include "formats/gltf/nodes.h"

#include <assimp/cimport.h>

enum {
    COLOR_WIDTH = 4,
    MOST_VERTICES = 1 << 24, /* that floats can number */
    /* Draco's data is this many times smaller than other files that take as long to read. */
    DRACO_RATIO = 8,
};

static json_t *accessor_of(const gltf_document *document, const json_t *primitive, const char *attribute)
{
    return gltf_element(document, "accessors",
                        json_size_at(json_at(primitive, "attributes"), attribute, NO_INDEX));
}

/* Assimp 5.2 loses Draco's indices when it is asked for 32 bits of them. */
static bool is_large(const gltf_document *document, const json_t *primitive)
{
    return gltf_vertex_count(document, primitive) > UINT16_MAX + 1;
}

static void disguise_add(gltf_document *probe, json_t *shown, const char *name, const json_t *accessor,
                         json_t *id)
{
    json_t *floats = json_pack("{si sO sO}", "componentType", GLTF_FLOAT, "count", json_at(accessor, "count"),
                               "type", json_at(accessor, "type"));
    json_object_set_new(json_object_ensure(shown, "attributes"), name,
                        json_from_size(json_push(probe->root, "accessors", floats)));
    json_object_set(json_object_ensure(shown, GLTF_DRACO "/attributes"), name, id);
}

/* Later versions of Assimp reorder the vertices, which morph targets do not follow, so each carries its
 * number. */
static void numbers_add(gltf_document *probe, json_t *shown, size_t count)
{
    vec2 *numbers = NEW(vec2, count);
    for (size_t i = 0; i < count; i++)
        numbers[i].x = (float)i;
    json_put(shown, "attributes/TEXCOORD_0", json_from_size(gltf_add_floats(probe, &numbers->x, count, 2)));
    free(numbers);
}

static uint32_t vertex_number(const struct aiMesh *mesh, unsigned vertex)
{
    return (uint32_t)mesh->mTextureCoords[0][vertex].x;
}

/* A file of just this primitive. `names` lists the attributes that become COLOR_0 and on. */
static status probe_encode(const gltf_document *document, const json_t *primitive, const json_t *names,
                           byte_array *glb, error *err)
{
    gltf_document probe = {.root = gltf_root_create()};
    json_put(gltf_element(&probe, "nodes", gltf_node_add(&probe, NO_INDEX, NULL)), "mesh", json_integer(0));
    gltf_extension_use(&probe, "KHR_draco_mesh_compression");
    size_t size = 0;
    const uint8_t *bytes =
        gltf_view_bytes(document, json_size_at(primitive, GLTF_DRACO "/bufferView", 0), &size);
    json_t *shown = json_object();
    json_push(probe.root, "meshes", json_pack("{s[o]}", "primitives", shown));
    json_put(shown, GLTF_DRACO "/bufferView", json_from_size(gltf_view_add(&probe, bytes, size)));

    numbers_add(&probe, shown, gltf_vertex_count(document, primitive));
    const json_t *ids = json_at(primitive, GLTF_DRACO "/attributes");
    disguise_add(&probe, shown, "POSITION", accessor_of(document, primitive, "POSITION"),
                 json_at(ids, "POSITION"));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        char *disguise = text_format("COLOR_%zu", i);
        disguise_add(&probe, shown, disguise, accessor_of(document, primitive, name),
                     json_object_get(ids, name));
        free(disguise);
    }
    json_t *indices =
        json_pack("{si sI ss}", "componentType",
                  is_large(document, primitive) ? GLTF_UNSIGNED_INT : GLTF_UNSIGNED_SHORT, "count",
                  (json_int_t)gltf_corner_count(document, primitive), "type", "SCALAR");
    json_put(shown, "indices", json_from_size(json_push(probe.root, "accessors", indices)));
    status result = gltf_document_encode(&probe, glb, err);
    gltf_document_free(&probe);
    return result;
}

static void mesh_adopt(gltf_document *document, json_t *primitive, const json_t *names,
                       const struct aiMesh *mesh, json_t *decoded)
{
    size_t count = gltf_vertex_count(document, primitive);
    struct aiColor4D *values = NEW(struct aiColor4D, count);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        for (unsigned vertex = 0; vertex < mesh->mNumVertices; vertex++)
            values[vertex_number(mesh, vertex)] = mesh->mColors[i][vertex];
        size_t added =
            gltf_add_like(document, accessor_of(document, primitive, name), &values->r, count, COLOR_WIDTH);
        json_object_set_new(json_object_ensure(decoded, "attributes"), name, json_from_size(added));
    }
    free(values);
    if (json_at(decoded, "indices"))
        return;
    index_array indices = {0};
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++)
        for (unsigned i = 0; i < face->mNumIndices; i++)
            ARRAY_PUSH(indices, vertex_number(mesh, face->mIndices[i]));
    json_put(decoded, "indices", json_from_size(gltf_add_indices(document, indices.items, indices.count)));
    ARRAY_FREE(indices);
}

static status attributes_decode(gltf_document *document, json_t *primitive, const json_t *names,
                                json_t *decoded, error *err)
{
    byte_array glb = {0};
    const struct aiScene *loaded = NULL;
    status result = probe_encode(document, primitive, names, &glb, err);
    if (result == STATUS_OK)
        result = assimp_read_glb(&glb, &loaded, err);
    ARRAY_FREE(glb);
    if (result != STATUS_OK && is_large(document, primitive))
        return error_set(err, STATUS_LIMIT,
                         "this Assimp cannot decode its %zu vertices; export the file with meshopt or no "
                         "compression, or in parts of at most %d vertices",
                         gltf_vertex_count(document, primitive), UINT16_MAX + 1);
    TRY(result);
    const struct aiMesh *mesh = loaded->mNumMeshes == 1 ? loaded->mMeshes[0] : NULL;
    bool is_whole = mesh && mesh->mNumFaces > 0 && mesh->mTextureCoords[0];
    for (size_t i = 0; is_whole && i < json_array_size(names); i++)
        is_whole = mesh->mColors[i];
    if (is_whole)
        mesh_adopt(document, primitive, names, mesh, decoded);
    aiReleaseImport(loaded);
    return is_whole
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "it does not match its accessors; export the file again");
}

static status primitive_decode(gltf_document *document, json_t *primitive, error *err)
{
    json_t *ids = json_at(primitive, GLTF_DRACO "/attributes");
    if (!json_at(ids, "POSITION") || !accessor_of(document, primitive, "POSITION") ||
        gltf_corner_count(document, primitive) == 0)
        return error_set(err, STATUS_INVALID, "it has no triangles; export the file without Draco");
    if (gltf_vertex_count(document, primitive) > MOST_VERTICES ||
        gltf_corner_count(document, primitive) > GLTF_ELEMENT_LIMIT)
        return error_set(err, STATUS_LIMIT, "it passes the limit of %d vertices or %d triangles; split it",
                         MOST_VERTICES, GLTF_ELEMENT_LIMIT / 3);
    json_t *names = json_array();
    json_t *decoded = json_object();
    status result = STATUS_OK;
    for (void *at = json_object_iter(ids); at && result == STATUS_OK;) {
        if (accessor_of(document, primitive, json_object_iter_key(at)))
            json_array_append_new(names, json_string(json_object_iter_key(at)));
        at = json_object_iter_next(ids, at);
        if (!at || json_array_size(names) == AI_MAX_NUMBER_OF_COLOR_SETS) {
            result = attributes_decode(document, primitive, names, decoded, err);
            json_array_clear(names);
        }
    }
    json_object_update_recursive(primitive, decoded);
    json_erase(primitive, GLTF_DRACO);
    json_erase(primitive, "mode");
    json_decref(decoded);
    json_decref(names);
    return result;
}

status draco_decode(gltf_document *document, error *err)
{
    confine_process(document->binary.count * DRACO_RATIO);
    for (size_t i = 0; i < gltf_count(document, "meshes"); i++) {
        const json_t *primitives = json_at(gltf_element(document, "meshes", i), "primitives");
        for (size_t k = 0; k < json_array_size(primitives); k++) {
            json_t *primitive = json_array_get(primitives, k);
            if (json_at(primitive, GLTF_DRACO) && primitive_decode(document, primitive, err) != STATUS_OK)
                return error_wrap(err, "the Draco data of meshes[%zu].primitives[%zu]", i, k);
        }
    }
    gltf_extension_drop(document, "KHR_draco_mesh_compression");
    return STATUS_OK;
}
