/* A glTF mesh becomes one mesh: the triangles of its primitives in order, with a part for each primitive. */
#include "base/parallel.h"
#include "formats/gltf/accessor.h"
#include "formats/gltf/pose.h"
#include "formats/gltf/reader.h"

#include <stdio.h>

typedef enum attribute_kind {
    ATTRIBUTE_POSITION,
    ATTRIBUTE_NORMAL,
    ATTRIBUTE_UV0,
    ATTRIBUTE_UV1,
    ATTRIBUTE_COLOR,
    ATTRIBUTE_COUNT,
} attribute_kind;

static const struct {
    const char *name;
    size_t width, least_width;
    float filler; /* where a primitive lacks the attribute */
} attributes[ATTRIBUTE_COUNT] = {
    {"POSITION", 3, 3, 0},   {"NORMAL", 3, 3, 0},  {"TEXCOORD_0", 2, 2, 0},
    {"TEXCOORD_1", 2, 2, 0}, {"COLOR_0", 4, 3, 1},
};

typedef struct mesh_builder {
    float_array values[ATTRIBUTE_COUNT]; /* empty until a primitive has the attribute */
    size_t vertex_count;
    size_t poser; /* a node, or NO_INDEX */
    index_array indices;
    ARRAY(mesh_part) parts;
} mesh_builder;

static size_t attribute_source(const gltf_document *document, const json_t *primitive, attribute_kind kind)
{
    char name[sizeof "TEXCOORD_18446744073709551615"];
    snprintf(name, sizeof name, "%s", attributes[kind].name);
    if (kind == ATTRIBUTE_UV1) {
        const json_t *material =
            gltf_element(document, "materials", json_size_at(primitive, "material", NO_INDEX));
        snprintf(name, sizeof name, "TEXCOORD_%zu", gltf_second_uv_set(material));
    }
    return json_size_at(json_at(primitive, "attributes"), name, NO_INDEX);
}

static void attribute_fill(mesh_builder *builder, attribute_kind kind, size_t vertex_count)
{
    float_array *values = &builder->values[kind];
    size_t wanted = vertex_count * attributes[kind].width;
    ARRAY_RESERVE(*values, wanted);
    while (values->count < wanted)
        values->items[values->count++] = attributes[kind].filler;
}

/* Appends the listed vertices of one attribute. A bad position is left for the scene to refuse, but a bad
 * normal, UV or colour is common and harmless, and counts as absent. */
static status attribute_append(gltf_reader *reader, mesh_builder *builder, const json_t *primitive,
                               attribute_kind kind, const index_array *vertices)
{
    size_t source = attribute_source(reader->document, primitive, kind);
    if (source == NO_INDEX)
        return STATUS_OK;
    gltf_accessor accessor;
    TRY(gltf_accessor_open(reader->document, source, &accessor, reader->err));
    size_t width = attributes[kind].width;
    size_t wanted = gltf_vertex_count(reader->document, primitive);
    bool fits =
        accessor.count >= wanted && accessor.width >= attributes[kind].least_width && accessor.width <= width;
    if (fits)
        attribute_fill(builder, kind, builder->vertex_count + vertices->count);
    for (size_t i = 0; fits && i < vertices->count; i++) {
        float *values = builder->values[kind].items + (builder->vertex_count + i) * width;
        gltf_accessor_floats(&accessor, vertices->items[i], values, width);
        for (size_t k = 0; kind != ATTRIBUTE_POSITION && k < width; k++) {
            values[k] = isfinite(values[k]) ? values[k] : attributes[kind].filler;
            values[k] = kind == ATTRIBUTE_COLOR ? CLAMP(values[k], 0, 1) : values[k];
        }
    }
    gltf_accessor_close(&accessor);
    if (!fits)
        return error_set(reader->err, STATUS_INVALID,
                         "%s must have %zu numbers for each of %zu vertices; export the file again",
                         attributes[kind].name, width, wanted);
    return STATUS_OK;
}

/* Primitives often share one large set of vertices, so each takes only those that it uses, in their order. */
static void indices_append(mesh_builder *builder, const index_array *corners, index_array *vertices)
{
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    for (size_t i = 0; i < corners->count; i++) {
        low = MIN(low, corners->items[i]);
        high = MAX(high, corners->items[i]);
    }
    uint32_t *places = NEW(uint32_t, high - low + 1);
    for (size_t i = 0; i < corners->count; i++)
        places[corners->items[i] - low] = 1;
    for (uint32_t vertex = low; vertex <= high; vertex++) {
        if (places[vertex - low]) {
            places[vertex - low] = (uint32_t)(builder->vertex_count + vertices->count);
            ARRAY_PUSH(*vertices, vertex);
        }
    }
    mesh_part part = {(uint32_t)builder->indices.count, (uint32_t)corners->count,
                      (uint32_t)builder->parts.count};
    ARRAY_PUSH(builder->parts, part);
    for (size_t i = 0; i < corners->count; i++)
        ARRAY_PUSH(builder->indices, places[corners->items[i] - low]);
    free(places);
}

static status primitive_pose(gltf_reader *reader, mesh_builder *builder, const json_t *primitive,
                             const index_array *vertices)
{
    gltf_posed posed = {vertices, .positions = (vec3 *)builder->values[ATTRIBUTE_POSITION].items +
                                               builder->vertex_count};
    if (json_at(primitive, "attributes/NORMAL"))
        posed.normals = (vec3 *)builder->values[ATTRIBUTE_NORMAL].items + builder->vertex_count;
    return gltf_pose_apply(reader->document, &reader->asset->tree, builder->poser, primitive, &posed,
                           reader->err);
}

static status primitive_append(gltf_reader *reader, mesh_builder *builder, const json_t *primitive)
{
    if (gltf_corner_count(reader->document, primitive) == 0)
        return STATUS_OK;
    index_array corners = {0};
    index_array vertices = {0};
    gltf_accessor positions;
    TRY(gltf_accessor_open(reader->document,
                           attribute_source(reader->document, primitive, ATTRIBUTE_POSITION), &positions,
                           reader->err)); /* a count that lies is refused before it sizes anything */
    gltf_accessor_close(&positions);
    status result = gltf_corners_read(reader->document, primitive, &corners, reader->err);
    if (result == STATUS_OK)
        indices_append(builder, &corners, &vertices);
    for (attribute_kind kind = 0; kind < ATTRIBUTE_COUNT && result == STATUS_OK; kind++)
        result = attribute_append(reader, builder, primitive, kind, &vertices);
    if (result == STATUS_OK && builder->poser != NO_INDEX)
        result = primitive_pose(reader, builder, primitive, &vertices);
    builder->vertex_count += vertices.count;
    ARRAY_FREE(corners);
    ARRAY_FREE(vertices);
    return result;
}

/* Whether the primitives that have triangles all have one material, and which. */
static bool mesh_has_one_material(const gltf_document *document, const json_t *mesh, size_t *material)
{
    const json_t *primitives = json_at(mesh, "primitives");
    bool found = false;
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        const json_t *primitive = json_array_get(primitives, i);
        if (gltf_corner_count(document, primitive) == 0)
            continue;
        if (found && *material != json_size_at(primitive, "material", NO_INDEX))
            return false;
        *material = json_size_at(primitive, "material", NO_INDEX);
        found = true;
    }
    return true;
}

void gltf_read_mesh_materials(const gltf_reader *reader, const json_t *mesh, scene_object *object)
{
    size_t material = NO_INDEX;
    if (mesh_has_one_material(reader->document, mesh, &material)) {
        object->material = text_copy(gltf_asset_id(reader->asset, SCENE_MATERIAL, material));
        return;
    }
    const json_t *primitives = json_at(mesh, "primitives");
    object->materials.ids = NEW(char *, json_array_size(primitives));
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        const json_t *primitive = json_array_get(primitives, i);
        material = json_size_at(primitive, "material", NO_INDEX);
        if (gltf_corner_count(reader->document, primitive) > 0)
            object->materials.ids[object->materials.count++] =
                text_copy(gltf_asset_id(reader->asset, SCENE_MATERIAL, material));
    }
}

static blob *blob_trim_and_adopt(void *data, size_t size)
{
    return blob_adopt(memory_resize(data, size, 1), size);
}

/* Takes the builder's vertices and indices. */
static void mesh_finish(mesh_builder *builder, bool with_parts, scene_mesh *mesh)
{
    blob **targets[ATTRIBUTE_COUNT] = {&mesh->positions, &mesh->normals, &mesh->uv0, &mesh->uv1,
                                       &mesh->colors};
    for (attribute_kind kind = 0; kind < ATTRIBUTE_COUNT; kind++) {
        float_array *values = &builder->values[kind];
        if (values->count == 0)
            continue;
        attribute_fill(builder, kind, builder->vertex_count);
        *targets[kind] = blob_trim_and_adopt(values->items, values->count * sizeof(float));
        *values = (float_array){0};
    }
    mesh->indices = blob_trim_and_adopt(builder->indices.items, builder->indices.count * sizeof(uint32_t));
    builder->indices = (index_array){0};
    if (with_parts)
        mesh->parts = blob_copy(builder->parts.items, builder->parts.count * sizeof(mesh_part));
}

status gltf_check_triangles(gltf_reader *reader)
{
    size_t corners = 0;
    for (size_t i = 0; i < gltf_count(reader->document, "meshes"); i++) {
        const json_t *primitives = json_at(gltf_element(reader->document, "meshes", i), "primitives");
        for (size_t k = 0; k < json_array_size(primitives); k++)
            corners += gltf_corner_count(reader->document, json_array_get(primitives, k));
    }
    if (corners > GLTF_ELEMENT_LIMIT)
        return error_set(reader->err, STATUS_LIMIT, "its %zu triangles pass the limit of %d; split the scene",
                         corners / 3, GLTF_ELEMENT_LIMIT / 3);
    return STATUS_OK;
}

static status mesh_read(gltf_reader *reader, size_t index, scene_mesh *mesh)
{
    const char *id = gltf_asset_id(reader->asset, SCENE_MESH, index);
    const json_t *entry = gltf_element(reader->document, "meshes", index);
    const json_t *primitives = json_at(entry, "primitives");
    mesh_builder builder = {.poser = reader->asset->posers.items[index]};
    status result = STATUS_OK;
    for (size_t i = 0; i < json_array_size(primitives) && result == STATUS_OK; i++)
        if (primitive_append(reader, &builder, json_array_get(primitives, i)) != STATUS_OK)
            result = error_wrap(reader->err, "mesh \"%s\", primitive %zu", id, i);
    if (result == STATUS_OK)
        mesh_finish(&builder, !mesh_has_one_material(reader->document, entry, &(size_t){0}), mesh);

    for (attribute_kind kind = 0; kind < ATTRIBUTE_COUNT; kind++)
        ARRAY_FREE(builder.values[kind]);
    ARRAY_FREE(builder.indices);
    ARRAY_FREE(builder.parts);
    return result;
}

typedef struct mesh_task {
    const gltf_reader *reader;
    size_t index;
    scene_mesh *mesh;
    error *failure; /* or NULL */
} mesh_task;

static void mesh_task_run(void *tasks, size_t which)
{
    mesh_task *task = (mesh_task *)tasks + which;
    error failure;
    gltf_reader own = {task->reader->asset, task->reader->document, .err = &failure};
    if (mesh_read(&own, task->index, task->mesh) != STATUS_OK)
        task->failure = memory_copy(&failure, sizeof failure);
}

status gltf_read_meshes(gltf_reader *reader)
{
    const text_array *ids = &reader->asset->ids[SCENE_MESH];
    ARRAY(mesh_task) tasks = {0};
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i])
            ARRAY_PUSH(tasks, (mesh_task){reader, i,
                                          scene_draft_edit(reader->draft, SCENE_MESH, ids->items[i]), NULL});
    parallel_run(tasks.count, mesh_task_run, tasks.items);
    status result = STATUS_OK;
    for (size_t i = 0; i < tasks.count; i++) {
        if (result == STATUS_OK && tasks.items[i].failure)
            result = (*reader->err = *tasks.items[i].failure).code;
        free(tasks.items[i].failure);
    }
    ARRAY_FREE(tasks);
    return result;
}
