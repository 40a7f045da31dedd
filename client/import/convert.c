#include "client/import/convert.h"

#include "client/import/admit.h"
#include "client/import/assimp_read.h"
#include "client/import/conversion.h"
#include "formats/common/file.h"
#include "formats/gltf/scene_file.h"

#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <string.h>

#define METRES_A_CENTIMETRE 0.01F

static affine affine_of(const struct aiMatrix4x4 *rows)
{
    return (affine){{vec3_make(rows->a1, rows->b1, rows->c1), vec3_make(rows->a2, rows->b2, rows->c2),
                     vec3_make(rows->a3, rows->b3, rows->c3)},
                    vec3_make(rows->a4, rows->b4, rows->c4)};
}

static double metadata_number(const struct aiMetadata *metadata, const char *key, double fallback)
{
    for (unsigned i = 0; metadata && i < metadata->mNumProperties; i++) {
        const struct aiMetadataEntry *entry = &metadata->mValues[i];
        if (strcmp(metadata->mKeys[i].data, key) != 0)
            continue;
        if (entry->mType == AI_INT32)
            return *(const int32_t *)entry->mData;
        if (entry->mType == AI_FLOAT || entry->mType == AI_DOUBLE)
            return entry->mType == AI_FLOAT ? *(const float *)entry->mData : *(const double *)entry->mData;
    }
    return fallback;
}

/* An FBX file states its axes and its unit, and its root has no other transform. */
static affine fbx_frame(const struct aiMetadata *settings)
{
    static const char *const axes[][2] = {
        {"CoordAxis", "CoordAxisSign"}, {"UpAxis", "UpAxisSign"}, {"FrontAxis", "FrontAxisSign"}};
    float unit = (float)metadata_number(settings, "UnitScaleFactor", 1) * METRES_A_CENTIMETRE;
    affine frame = {0};
    for (int axis = 0; axis < 3; axis++) {
        int theirs = (int)CLAMP(metadata_number(settings, axes[axis][0], axis), 0, 2);
        frame.column[theirs].axis[axis] = metadata_number(settings, axes[axis][1], 1) < 0 ? -unit : unit;
    }
    return affine_determinant(&frame) != 0 ? frame : affine_identity();
}

static void node_convert(conversion *job, const struct aiNode *source, size_t parent, const affine *transform,
                         placed_node_array *placed)
{
    gltf_document *document = job->document;
    json_t *named = element_named(&source->mName);
    size_t index = gltf_node_add(document, parent, json_text_at(named, "name"));
    json_decref(named);
    json_t *node = gltf_element(document, "nodes", index);
    gltf_node_set_transform(node, transform);
    size_t mesh = convert_meshes(job, source);
    if (mesh != NO_INDEX)
        json_put(node, "mesh", json_from_size(mesh));
    for (unsigned i = 0; i < source->mNumChildren; i++) {
        affine local = affine_of(&source->mChildren[i]->mTransformation);
        node_convert(job, source->mChildren[i], index, &local, placed);
    }
    ARRAY_PUSH(*placed, (placed_node){source, index});
}

status convert_file(const char *path, gltf_document *document, error *err)
{
    const unsigned steps = aiProcess_Triangulate | aiProcess_JoinIdenticalVertices | aiProcess_FlipUVs;
    const struct aiScene *source = NULL;
    TRY(file_admit(path, err));
    TRY(assimp_read_file(path, steps, &source, err));
    document->root = gltf_root_create();
    char *folder = path_folder(path);
    conversion job = {source, document, folder, json_object()};
    if (source->mRootNode) {
        bool is_fbx = strcmp(scene_file_foreign_format(path), "FBX") == 0;
        affine frame = is_fbx ? fbx_frame(source->mMetaData) : affine_of(&source->mRootNode->mTransformation);
        placed_node_array placed = {0};
        node_convert(&job, source->mRootNode, NO_INDEX, &frame, &placed);
        convert_lights(&job, &placed);
        ARRAY_FREE(placed);
    }
    json_decref(job.written);
    free(folder);
    aiReleaseImport(source);
    return STATUS_OK;
}
