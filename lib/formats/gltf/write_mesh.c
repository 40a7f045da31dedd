/* Finds or writes the glTF mesh for an object. glTF keeps materials in the mesh, so objects that share a mesh
 * but not their materials get copies of it, which share its arrays. */
#include "formats/gltf/accessor.h"
#include "formats/gltf/writer.h"

#include <string.h>

size_t gltf_mesh_add(gltf_writer *writer, json_t *mesh, size_t origin)
{
    size_t index = json_push(writer->document->root, "meshes", mesh);
    if (origin != NO_INDEX && origin >= writer->first_new_mesh)
        origin = writer->mesh_origins.items[origin - writer->first_new_mesh];
    ARRAY_PUSH(writer->mesh_origins, (uint32_t)(origin == NO_INDEX ? index : origin));
    return index;
}

void gltf_set_uvs(json_t *primitive, size_t set, size_t accessor)
{
    for (size_t i = 0; i <= set; i++) {
        char *path = text_format("attributes/TEXCOORD_%zu", i);
        if (i == set || !json_at(primitive, path))
            json_put(primitive, path, json_from_size(accessor));
        free(path);
    }
}

/* The mesh's parts and the gaps between them, in order. */
typedef ARRAY(mesh_part) part_array;

static part_array mesh_runs(const scene_mesh *mesh)
{
    part_array runs = {0};
    size_t part_count = mesh->parts ? mesh->parts->size / sizeof(mesh_part) : 0;
    uint32_t end = 0;
    for (size_t i = 0; i <= part_count; i++) {
        mesh_part part = i < part_count ? ((const mesh_part *)mesh->parts->data)[i]
                                        : (mesh_part){.start = 3 * mesh->triangle_count};
        if (part.start > end)
            ARRAY_PUSH(runs, (mesh_part){end, part.start - end, 0});
        if (part.count > 0)
            ARRAY_PUSH(runs, part);
        end = part.start + part.count;
    }
    return runs;
}

static size_t attribute_add(gltf_document *document, const scene_mesh *mesh, const blob *values)
{
    return gltf_add_floats(document, values->data, mesh->vertex_count,
                           values->size / sizeof(float) / mesh->vertex_count);
}

/* glTF's normals must have unit length, even those that no triangle uses. */
static size_t normals_add(gltf_document *document, const scene_mesh *mesh)
{
    vec3 *normals = memory_copy(mesh->normals->data, mesh->normals->size);
    for (size_t i = 0; i < mesh->vertex_count; i++)
        normals[i] = vec3_largest(normals[i]) > 0 ? vec3_normalize(normals[i]) : vec3_make(0, 1, 0);
    size_t accessor = gltf_add_floats(document, normals->axis, mesh->vertex_count, 3);
    free(normals);
    return accessor;
}

static json_t *run_write(gltf_document *document, const scene_mesh *mesh, mesh_part run, const json_t *shared)
{
    json_t *primitive = json_deep_copy(shared);
    uint32_t *indices = NEW(uint32_t, run.count);
    bool is_flat = false;
    for (size_t i = 0; i < run.count; i++) {
        indices[i] = mesh_vertex(mesh, run.start + i);
        is_flat =
            is_flat || (mesh->normals && vec3_largest(((const vec3 *)mesh->normals->data)[indices[i]]) == 0);
    }
    if (is_flat)
        json_erase(primitive, "attributes/NORMAL");
    json_put(primitive, "indices", json_from_size(gltf_add_indices(document, indices, run.count)));
    free(indices);
    return primitive;
}

static size_t geometry_write(gltf_writer *writer, const scene_mesh *mesh, const part_array *runs)
{
    gltf_document *document = writer->document;
    json_t *shared = json_object();
    json_put(shared, "attributes/POSITION", json_from_size(attribute_add(document, mesh, mesh->positions)));
    if (mesh->normals)
        json_put(shared, "attributes/NORMAL", json_from_size(normals_add(document, mesh)));
    if (mesh->uv0)
        gltf_set_uvs(shared, 0, attribute_add(document, mesh, mesh->uv0));
    if (mesh->uv1)
        gltf_set_uvs(shared, 1, attribute_add(document, mesh, mesh->uv1));
    if (mesh->colors)
        json_put(shared, "attributes/COLOR_0", json_from_size(attribute_add(document, mesh, mesh->colors)));

    size_t origin = gltf_index_of(writer, SCENE_MESH, mesh->item.id);
    json_t *entry = json_pack("{ss sO*}", "name", mesh->item.id, "extras",
                              json_at(gltf_element(document, "meshes", origin), "extras"));
    for (size_t i = 0; i < runs->count; i++)
        json_push(entry, "primitives", run_write(document, mesh, runs->items[i], shared));
    json_decref(shared);
    return gltf_mesh_add(writer, entry, origin);
}

/* A mesh with the right triangles. Its primitives are the runs, unless it is the source's and has no parts.
 */
static size_t geometry_of(gltf_writer *writer, const scene_object *object, const scene_mesh *mesh,
                          const part_array *runs)
{
    if (gltf_keeps_source_mesh(writer, object))
        return gltf_index_of(writer, SCENE_MESH, mesh->item.id);
    json_t *written = json_object_ensure(writer->written, "geometry");
    if (!json_object_get(written, mesh->item.id))
        json_object_set_new(written, mesh->item.id, json_from_size(geometry_write(writer, mesh, runs)));
    return json_to_size(json_object_get(written, mesh->item.id), NO_INDEX);
}

static void materials_assign(gltf_writer *writer, json_t *entry, const scene_object *object,
                             const part_array *runs)
{
    const json_t *primitives = json_at(entry, "primitives");
    size_t run = 0;
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        json_t *primitive = json_array_get(primitives, i);
        if (gltf_corner_count(writer->document, primitive) == 0)
            continue;
        uint32_t slot = run < runs->count ? runs->items[run++].slot : 0;
        size_t material = gltf_index_of(writer, SCENE_MATERIAL, scene_object_material(object, slot));
        if (material == NO_INDEX)
            json_erase(primitive, "material");
        else if (material != json_size_at(primitive, "material", NO_INDEX))
            json_put(primitive, "material", json_from_size(material));
    }
}

size_t gltf_write_mesh(gltf_writer *writer, const scene_object *object)
{
    const scene_mesh *mesh = scene_find(writer->snapshot, SCENE_MESH, object->mesh);
    part_array runs = mesh_runs(mesh);
    size_t index = geometry_of(writer, object, mesh, &runs);
    json_t *plain = gltf_element(writer->document, "meshes", index);
    json_t *dressed = json_deep_copy(plain);
    materials_assign(writer, dressed, object, &runs);
    if (!json_equal(plain, dressed)) {
        /* The importer joins the meshes that name one id. */
        json_put(gltf_extras_of(plain), "lumel_id", json_string(mesh->item.id));
        json_put(gltf_extras_of(dressed), "lumel_id", json_string(mesh->item.id));
        char *key = json_dumps(dressed, JSON_COMPACT);
        json_t *written = json_object_ensure(writer->written, "meshes");
        if (!json_object_get(written, key))
            json_object_set_new(written, key,
                                json_from_size(gltf_mesh_add(writer, json_incref(dressed), index)));
        index = json_to_size(json_object_get(written, key), NO_INDEX);
        free(key);
    }
    json_decref(dressed);
    ARRAY_FREE(runs);
    return index;
}

void gltf_write_spare_meshes(gltf_writer *writer)
{
    const json_t *written = json_object_ensure(writer->written, "geometry");
    for (uint32_t slot = 0; slot < scene_slot_count(writer->snapshot, SCENE_MESH); slot++) {
        const scene_mesh *mesh = scene_at(writer->snapshot, SCENE_MESH, slot);
        if (!mesh || mesh->triangle_count == 0 || json_object_get(written, mesh->item.id) ||
            gltf_is_unchanged(writer, SCENE_MESH, mesh->item.id))
            continue;
        part_array runs = mesh_runs(mesh);
        size_t index = geometry_write(writer, mesh, &runs);
        ARRAY_PUSH(writer->spare_meshes, (uint32_t)index);
        ARRAY_FREE(runs);
    }
}
