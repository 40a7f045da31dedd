/* Assimp's meshes as glTF's primitives. */
#include "client/import/conversion.h"

#include "formats/gltf/accessor.h"
#include "formats/images/color.h"

enum {
    COLOR_WIDTH = 4
};

/* By the corners of a face: points, lines and triangles. */
static const int primitive_modes[] = {[1] = 0, [2] = 1, [3] = 4};

/* glTF's have unit length. Where any is missing, the mesh is better off with flat shading. */
static void normals_convert(conversion *job, const struct aiMesh *mesh, json_t *primitive)
{
    vec3 *normals = memory_copy(mesh->mNormals, mesh->mNumVertices * sizeof *normals);
    bool are_sound = true;
    for (unsigned i = 0; i < mesh->mNumVertices; i++) {
        are_sound = are_sound && isnormal(vec3_length(normals[i]));
        normals[i] = vec3_normalize(normals[i]);
    }
    if (are_sound)
        json_put(primitive, "attributes/NORMAL",
                 json_from_size(gltf_add_floats(job->document, normals->axis, mesh->mNumVertices, 3)));
    free(normals);
}

static void uvs_convert(conversion *job, const struct aiMesh *mesh, unsigned set, json_t *primitive)
{
    vec2 *uvs = NEW(vec2, mesh->mNumVertices);
    for (unsigned i = 0; i < mesh->mNumVertices; i++)
        if (isfinite(mesh->mTextureCoords[set][i].x) && isfinite(mesh->mTextureCoords[set][i].y))
            uvs[i] = (vec2){mesh->mTextureCoords[set][i].x, mesh->mTextureCoords[set][i].y};
    char *path = text_format("attributes/TEXCOORD_%u", set);
    json_put(primitive, path, json_from_size(gltf_add_floats(job->document, &uvs->x, mesh->mNumVertices, 2)));
    free(path);
    free(uvs);
}

/* These formats hold the colours that a screen shows, and glTF holds linear ones. */
static void colors_convert(conversion *job, const struct aiMesh *mesh, json_t *primitive)
{
    size_t count = (size_t)mesh->mNumVertices * COLOR_WIDTH;
    float *colors = memory_copy(mesh->mColors[0], count * sizeof *colors);
    for (size_t i = 0; i < count; i++) {
        colors[i] = CLAMP(colors[i], 0, 1);
        if (i % COLOR_WIDTH < 3)
            colors[i] = srgb_decode((uint8_t)lroundf(colors[i] * UINT8_MAX));
    }
    json_put(primitive, "attributes/COLOR_0",
             json_from_size(gltf_add_floats(job->document, colors, mesh->mNumVertices, COLOR_WIDTH)));
    free(colors);
}

/* A stray point is of no account, but a triangle that is not finite is left for lumel to refuse. */
static void positions_convert(conversion *job, const struct aiMesh *mesh, json_t *primitive)
{
    vec3 *positions = memory_copy(mesh->mVertices, mesh->mNumVertices * sizeof *positions);
    for (unsigned i = 0; i < mesh->mNumVertices && !(mesh->mPrimitiveTypes & aiPrimitiveType_TRIANGLE); i++)
        positions[i] = isfinite(vec3_length(positions[i])) ? positions[i] : vec3_splat(0);
    json_put(primitive, "attributes/POSITION",
             json_from_size(gltf_add_floats(job->document, positions->axis, mesh->mNumVertices, 3)));
    free(positions);
}

/* All of a primitive but its mode and indices. */
static json_t *vertices_convert(conversion *job, const struct aiMesh *mesh)
{
    json_t *primitive = json_object();
    positions_convert(job, mesh, primitive);
    if (mesh->mNormals)
        normals_convert(job, mesh, primitive);
    for (unsigned set = 0; set < AI_MAX_NUMBER_OF_TEXTURECOORDS && mesh->mTextureCoords[set]; set++)
        uvs_convert(job, mesh, set, primitive);
    if (mesh->mColors[0])
        colors_convert(job, mesh, primitive);
    size_t material = convert_material(job, mesh);
    if (material != NO_INDEX)
        json_put(primitive, "material", json_from_size(material));
    return primitive;
}

/* Adds a primitive for each kind of face. A mesh with no faces is a cloud of points. */
static void primitives_add(conversion *job, const struct aiMesh *mesh, json_t *entry)
{
    json_t *shared = vertices_convert(job, mesh);
    size_t count_before = json_array_size(json_at(entry, "primitives"));
    for (unsigned corners = 3; corners > 0; corners--) {
        index_array indices = {0};
        for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++)
            for (unsigned i = 0; face->mNumIndices == corners && i < corners; i++)
                ARRAY_PUSH(indices, face->mIndices[i]);
        if (indices.count > 0 ||
            (corners == 1 && json_array_size(json_at(entry, "primitives")) == count_before)) {
            json_t *primitive = json_deep_copy(shared);
            json_put(primitive, "mode", json_integer(primitive_modes[corners]));
            if (indices.count > 0)
                json_put(primitive, "indices",
                         json_from_size(gltf_add_indices(job->document, indices.items, indices.count)));
            json_push(entry, "primitives", primitive);
        }
        ARRAY_FREE(indices);
    }
    json_decref(shared);
}

size_t convert_meshes(conversion *job, const struct aiNode *node)
{
    json_t *numbers = json_array();
    for (unsigned i = 0; i < node->mNumMeshes; i++)
        if (job->source->mMeshes[node->mMeshes[i]]->mNumVertices > 0)
            json_array_append_new(numbers, json_integer(node->mMeshes[i]));
    char *key = json_dumps(numbers, JSON_COMPACT);
    size_t index = conversion_recall(job, key);
    if (index == NO_INDEX && json_array_size(numbers) > 0) {
        json_t *entry = element_named(&job->source->mMeshes[node->mMeshes[0]]->mName);
        for (size_t i = 0; i < json_array_size(numbers); i++)
            primitives_add(job, job->source->mMeshes[json_to_size(json_array_get(numbers, i), 0)], entry);
        index = conversion_note(job, key, json_push(job->document->root, "meshes", entry));
    }
    free(key);
    json_decref(numbers);
    return index;
}
