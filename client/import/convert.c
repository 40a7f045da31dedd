/* Assimp's nodes and lights as glTF's, in metres and with +Y up wherever the file says what it uses. */
#include "client/import/importer.h"

#include "formats/file.h"
#include "formats/scene_file.h"

#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <string.h>

#define METRES_A_CENTIMETRE 0.01F
#define NARROWEST_CONE 1e-3F

static vec3 vec3_of(struct aiVector3D value)
{
    return vec3_make(value.x, value.y, value.z);
}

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

/* A child of the node, which looks along `ahead` as glTF's lights look along -Z. */
static json_t *aimed_child_add(conversion *job, size_t parent, vec3 position, vec3 ahead, vec3 up)
{
    gltf_document *document = job->document;
    const char *name = json_text_at(gltf_element(document, "nodes", parent), "name");
    json_t *node = gltf_element(document, "nodes", gltf_node_add(document, parent, name));
    vec3 back = vec3_largest(ahead) > 0 ? vec3_scale(ahead, -1) : vec3_make(0, 0, 1);
    if (!(vec3_largest(vec3_cross(up, back)) > 0))
        up = back.x == 0 && back.z == 0 ? vec3_make(0, 0, -1) : vec3_make(0, 1, 0);
    affine frame = {.column = {[1] = up, [2] = back}};
    gltf_node_set_pose(node, (gltf_pose){position, vec3_splat(1), gltf_orientation(&frame)});
    return node;
}

/* These formats give light no unit. Assimp multiplies the colour by the intensity, and gives whole cones. */
static void light_convert(conversion *job, const struct aiLight *light, size_t parent)
{
    const char *type = light->mType == aiLightSource_DIRECTIONAL ? "directional"
                       : light->mType == aiLightSource_POINT     ? "point"
                       : light->mType == aiLightSource_SPOT      ? "spot"
                                                                 : NULL;
    if (!type) {
        import_warn(
            "light \"%s\" is not a sun, a point or a spot, and is left out; give --sky, or add it with "
            "light.set",
            light->mName.data);
        return;
    }
    vec3 color = vec3_make(light->mColorDiffuse.r, light->mColorDiffuse.g, light->mColorDiffuse.b);
    color = vec3_max(color, vec3_splat(0));
    float intensity = vec3_largest(color);
    for (int i = 0; i < 3; i++)
        color.axis[i] = intensity > 0 ? color.axis[i] / intensity : 1;
    json_t *entry = element_named(&light->mName);
    json_put(entry, "type", json_string(type));
    json_put(entry, "color", json_from_floats(color.axis, 3));
    json_put(entry, "intensity", json_from_float(intensity));
    if (light->mType == aiLightSource_SPOT) {
        float outer = CLAMP(light->mAngleOuterCone / 2, NARROWEST_CONE, PI / 2 - NARROWEST_CONE);
        float inner = CLAMP(light->mAngleInnerCone / 2, 0, outer - NARROWEST_CONE);
        json_put(entry, "spot/outerConeAngle", json_from_float(outer));
        json_put(entry, "spot/innerConeAngle", json_from_float(inner));
    }
    gltf_extension_use(job->document, "KHR_lights_punctual");
    json_put(aimed_child_add(job, parent, vec3_of(light->mPosition), vec3_of(light->mDirection),
                             vec3_of(light->mUp)),
             GLTF_NODE_LIGHT, json_from_size(json_push(job->document->root, GLTF_LIGHTS, entry)));
}

static void node_convert(conversion *job, const struct aiNode *source, size_t parent, const affine *transform)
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
    for (unsigned i = 0; i < job->source->mNumLights; i++)
        if (strcmp(job->source->mLights[i]->mName.data, source->mName.data) == 0)
            light_convert(job, job->source->mLights[i], index);
    for (unsigned i = 0; i < source->mNumChildren; i++) {
        affine local = affine_of(&source->mChildren[i]->mTransformation);
        node_convert(job, source->mChildren[i], index, &local);
    }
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
        node_convert(&job, source->mRootNode, NO_INDEX, &frame);
    }
    json_decref(job.written);
    free(folder);
    aiReleaseImport(source);
    return STATUS_OK;
}
