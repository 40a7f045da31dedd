/* Assimp's lights as glTF's. */
#include "client/import/conversion.h"

#include "client/import/notice.h"

#include <string.h>

#define NARROWEST_CONE 1e-3F

static vec3 vec3_of(struct aiVector3D value)
{
    return vec3_make(value.x, value.y, value.z);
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
        notice_warn(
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

static bool names_equal(const struct aiString *a, const struct aiString *b)
{
    return strcmp(a->data, b->data) == 0;
}

static index_array holders_find(const placed_node_array *placed, const struct aiString *name,
                                bool with_meshes)
{
    index_array holders = {0};
    for (const placed_node *node = placed->items; node < placed->items + placed->count; node++)
        if (names_equal(&node->source->mName, name) && (with_meshes || node->source->mNumMeshes == 0))
            ARRAY_PUSH(holders, (uint32_t)node->index);
    return holders;
}

/* Assimp ties a light to its node by name alone, and the names of a DAE file may repeat. It lists the lights
 * in the order of `placed`, so namesakes are dealt out in turn. */
static void light_place(conversion *job, const placed_node_array *placed, unsigned number)
{
    const struct aiLight *light = job->source->mLights[number];
    size_t rank = 0;
    size_t namesakes = 1;
    for (unsigned other = 0; other < job->source->mNumLights; other++) {
        bool is_namesake = other != number && names_equal(&job->source->mLights[other]->mName, &light->mName);
        namesakes += is_namesake;
        rank += is_namesake && other < number;
    }
    index_array holders = holders_find(placed, &light->mName, true);
    index_array bare = holders_find(placed, &light->mName, false);
    const index_array *chosen = holders.count > namesakes && bare.count > 0 ? &bare : &holders;
    if (rank == 0 && chosen->count > 1 && namesakes % chosen->count != 0)
        notice_warn(
            "%zu nodes are named \"%s\", so their lights may be misplaced; give them names of their own",
            holders.count, light->mName.data);
    if (chosen->count > 0)
        light_convert(job, light, chosen->items[rank * chosen->count / namesakes]);
    ARRAY_FREE(holders);
    ARRAY_FREE(bare);
}

void convert_lights(conversion *job, const placed_node_array *placed)
{
    for (unsigned number = 0; number < job->source->mNumLights; number++)
        light_place(job, placed, number);
}
