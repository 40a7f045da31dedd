/* Assimp's materials as glTF's, with their textures inside the document. */
#include "client/import/conversion.h"

#include "client/import/notice.h"
#include "formats/common/file.h"
#include "formats/gltf/material.h"
#include "formats/gltf/texture.h"
#include "formats/gltf/uri.h"
#include "formats/images/image.h"

#include <string.h>

static const char *base_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && !strchr("/\\", name[-1]))
        name--;
    return name;
}

/* "*3" is the file's fourth embedded image. FBX names its embedded images by their old paths. */
static void embedded_read(const conversion *job, const char *name, byte_array *bytes)
{
    for (unsigned i = 0; i < job->source->mNumTextures && bytes->count == 0; i++) {
        const struct aiTexture *texture = job->source->mTextures[i];
        bool matches = name[0] == '*' ? strtoul(name + 1, NULL, 10) == i
                                      : strcmp(base_name(texture->mFilename.data), base_name(name)) == 0;
        if (matches && texture->mHeight == 0) /* then it holds a file of mWidth bytes */
            byte_array_append(bytes, texture->pcData, texture->mWidth);
    }
}

/* Paths are often those of the author's machine, so the name alone is tried too. */
static void image_find(const conversion *job, const char *name, byte_array *bytes)
{
    embedded_read(job, name, bytes);
    if (bytes->count == 0)
        gltf_uri_read(job->document, name, job->folder, bytes, &(error){0});
    if (bytes->count == 0)
        gltf_uri_read(job->document, base_name(name), job->folder, bytes, &(error){0});
}

/* Every reader of glTF takes PNG and JPEG, so other formats become PNG. */
static status image_make_portable(byte_array *bytes, error *err)
{
    const char *type = gltf_image_media_type(bytes);
    if (type && (strcmp(type, "image/png") == 0 || strcmp(type, "image/jpeg") == 0))
        return STATUS_OK;
    scene_image decoded = {0};
    status result = image_decode(bytes->items, bytes->count, &decoded, err);
    if (result == STATUS_OK && decoded.format != IMAGE_SRGB8)
        result = error_set(err, STATUS_INVALID, "glTF has no place for an HDR texture; convert it to PNG");
    if (result == STATUS_OK) {
        bytes->count = 0;
        image_encode_png(decoded.pixels->data, decoded.width, decoded.height, IMAGE_CHANNELS, bytes);
    }
    blob_release(decoded.pixels);
    return result;
}

/* NO_INDEX, with a warning, if the image cannot be had. */
static size_t image_convert(conversion *job, const char *name)
{
    char *key = text_format("image %s", name);
    size_t index = conversion_recall(job, key);
    if (index == NO_INDEX) {
        byte_array bytes = {0};
        error cause = {STATUS_NOT_FOUND, "cannot find it; put it beside the scene"};
        image_find(job, name, &bytes);
        if (bytes.count > 0 && image_make_portable(&bytes, &cause) == STATUS_OK) {
            json_t *image = json_pack("{so*}", "name", json_string(base_name(name)));
            gltf_image_embed(job->document, image, &bytes);
            index = conversion_note(job, key, json_push(job->document->root, "images", image));
        } else {
            notice_warn("image \"%s\": %s; until then it counts as %g", base_name(name), cause.message,
                        DEFAULT_ALBEDO);
        }
        ARRAY_FREE(bytes);
    }
    free(key);
    return index;
}

static texture_wrap wrap_of(enum aiTextureMapMode mode)
{
    return mode == aiTextureMapMode_Clamp    ? WRAP_CLAMP
           : mode == aiTextureMapMode_Mirror ? WRAP_MIRROR
                                             : WRAP_REPEAT;
}

/* A material's use of its first texture of that type, or NULL. If it has one, sets the factor that goes with
 * it. */
static json_t *texture_convert(conversion *job, const struct aiMaterial *material, enum aiTextureType type,
                               unsigned uv_sets, vec3 *factor)
{
    struct aiString name;
    unsigned set = 0;
    enum aiTextureMapMode modes[3] = {aiTextureMapMode_Wrap, aiTextureMapMode_Wrap, aiTextureMapMode_Wrap};
    if (uv_sets == 0 ||
        aiGetMaterialTexture(material, type, 0, &name, NULL, &set, NULL, NULL, modes, NULL) !=
            aiReturn_SUCCESS ||
        name.length == 0)
        return NULL;
    size_t image = image_convert(job, name.data);
    *factor = vec3_splat(image == NO_INDEX ? DEFAULT_ALBEDO : 1);
    if (image == NO_INDEX)
        return NULL;
    size_t texture = gltf_texture_add(job->document, image, wrap_of(modes[0]), wrap_of(modes[1]));
    return json_pack("{sI si}", "index", (json_int_t)texture, "texCoord", set < uv_sets ? (int)set : 0);
}

static vec3 color_at(const struct aiMaterial *material, const char *key, unsigned type, unsigned index,
                     vec3 fallback)
{
    struct aiColor4D color;
    if (aiGetMaterialColor(material, key, type, index, &color) != aiReturn_SUCCESS)
        return fallback;
    return vec3_max(vec3_make(color.r, color.g, color.b), vec3_splat(0));
}

/* In these formats a texture stands in place of the colour, which exporters leave black or grey. */
static void albedo_convert(conversion *job, const struct aiMaterial *material, unsigned uv_sets,
                           json_t *entry)
{
    vec3 color = color_at(material, AI_MATKEY_COLOR_DIFFUSE, vec3_splat(DEFAULT_ALBEDO));
    color = vec3_min(color_at(material, AI_MATKEY_BASE_COLOR, color), vec3_splat(1));
    json_t *texture = texture_convert(job, material, aiTextureType_BASE_COLOR, uv_sets, &color);
    texture = texture ? texture : texture_convert(job, material, aiTextureType_DIFFUSE, uv_sets, &color);
    float opacity = 1;
    aiGetMaterialFloatArray(material, AI_MATKEY_OPACITY, &opacity, NULL);
    float factor[] = {color.x, color.y, color.z, CLAMP(opacity, 0, 1)};
    json_put(entry, "pbrMetallicRoughness/baseColorFactor", json_from_floats(factor, COUNT_OF(factor)));
    if (texture)
        json_put(entry, "pbrMetallicRoughness/baseColorTexture", texture);
    if (opacity < 1)
        json_put(entry, "alphaMode", json_string("BLEND"));
    else if (texture && aiGetMaterialTextureCount(material, aiTextureType_OPACITY) > 0)
        json_put(entry, "alphaMode", json_string("MASK"));
}

static void emission_convert(conversion *job, const struct aiMaterial *material, unsigned uv_sets,
                             json_t *entry)
{
    vec3 color = color_at(material, AI_MATKEY_COLOR_EMISSIVE, vec3_splat(0));
    vec3 factor = {0};
    json_t *texture = texture_convert(job, material, aiTextureType_EMISSIVE, uv_sets, &factor);
    if (vec3_largest(factor) > 0)
        color = vec3_largest(color) > 0 ? vec3_multiply(color, factor) : factor;
    if (texture)
        json_put(entry, "emissiveTexture", texture);
    if (vec3_largest(color) > 0)
        gltf_material_set_emission(job->document, entry, color);
}

static json_t *material_convert(conversion *job, const struct aiMaterial *material, unsigned uv_sets,
                                bool has_colors)
{
    struct aiString name = {0};
    aiGetMaterialString(material, AI_MATKEY_NAME, &name);
    json_t *entry = element_named(&name);
    json_put(entry, "pbrMetallicRoughness/metallicFactor", json_integer(0));
    bool is_stand_in = name.length == 0 || strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) == 0;
    if (is_stand_in && aiGetMaterialTextureCount(material, aiTextureType_DIFFUSE) == 0) {
        float grey = has_colors ? 1 : DEFAULT_ALBEDO;
        json_put(entry, "pbrMetallicRoughness/baseColorFactor",
                 json_from_floats((float[]){grey, grey, grey, 1}, 4));
        return entry;
    }
    albedo_convert(job, material, uv_sets, entry);
    emission_convert(job, material, uv_sets, entry);
    int is_two_sided = 0;
    aiGetMaterialIntegerArray(material, AI_MATKEY_TWOSIDED, &is_two_sided, NULL);
    if (is_two_sided)
        json_put(entry, "doubleSided", json_true());
    return entry;
}

size_t convert_material(conversion *job, const struct aiMesh *mesh)
{
    if (mesh->mMaterialIndex >= job->source->mNumMaterials)
        return NO_INDEX;
    const struct aiMaterial *material = job->source->mMaterials[mesh->mMaterialIndex];
    unsigned uv_sets = 0;
    while (uv_sets < AI_MAX_NUMBER_OF_TEXTURECOORDS && mesh->mTextureCoords[uv_sets])
        uv_sets++;
    /* A material's textures need the mesh's UVs, so it may have several forms. Equal forms are one. */
    char *use = text_format("material %u %u %d", mesh->mMaterialIndex, uv_sets, mesh->mColors[0] != NULL);
    size_t index = conversion_recall(job, use);
    if (index == NO_INDEX) {
        json_t *entry = material_convert(job, material, uv_sets, mesh->mColors[0]);
        char *form = json_dumps(entry, JSON_COMPACT);
        index = conversion_recall(job, form);
        if (index == NO_INDEX)
            index =
                conversion_note(job, form, json_push(job->document->root, "materials", json_incref(entry)));
        conversion_note(job, use, index);
        json_decref(entry);
        free(form);
    }
    free(use);
    return index;
}
