#include "formats/gltf/check.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef enum rule_type {
    TEXT,
    FLAG,
    OBJECT,
    WHOLE,
    NUMBER,
    NUMBERS, /* `count` of them */
    INDEX,   /* into the array at `target` */
    TEXTURE, /* a material's use of one */
} rule_type;

/* In a path, "#" stands for every element of an array and "*" for every member of an object. */
typedef struct rule {
    const char *path;
    rule_type type;
    bool required;
    size_t count;
    const char *target;
} rule;

#define PRIMITIVE "meshes/#/primitives/#/"
#define MESHOPT "bufferViews/#/" GLTF_MESHOPT "/"
#define MATERIAL "materials/#/"
#define LIGHT GLTF_LIGHTS "/#/"

static const rule document_rules[] = {
    {"extensionsUsed/#", .type = TEXT},
    {"buffers/#/uri", .type = TEXT},
    {"buffers/#/byteLength", .type = WHOLE, .required = true},
    {"bufferViews/#/buffer", .type = INDEX, .target = "buffers", .required = true},
    {"bufferViews/#/byteOffset", .type = WHOLE},
    {"bufferViews/#/byteLength", .type = WHOLE, .required = true},
    {"bufferViews/#/byteStride", .type = WHOLE},
    {MESHOPT "buffer", .type = INDEX, .target = "buffers", .required = true},
    {MESHOPT "byteOffset", .type = WHOLE},
    {MESHOPT "byteLength", .type = WHOLE, .required = true},
    {MESHOPT "byteStride", .type = WHOLE, .required = true},
    {MESHOPT "count", .type = WHOLE, .required = true},
    {"accessors/#/bufferView", .type = INDEX, .target = "bufferViews"},
    {"accessors/#/byteOffset", .type = WHOLE},
    {"accessors/#/componentType", .type = WHOLE, .required = true},
    {"accessors/#/normalized", .type = FLAG},
    {"accessors/#/count", .type = WHOLE, .required = true},
    {"accessors/#/type", .type = TEXT, .required = true},
    {"accessors/#/sparse/count", .type = WHOLE, .required = true},
    {"accessors/#/sparse/indices", .type = OBJECT, .required = true},
    {"accessors/#/sparse/indices/bufferView", .type = INDEX, .target = "bufferViews", .required = true},
    {"accessors/#/sparse/indices/byteOffset", .type = WHOLE},
    {"accessors/#/sparse/indices/componentType", .type = WHOLE, .required = true},
    {"accessors/#/sparse/values", .type = OBJECT, .required = true},
    {"accessors/#/sparse/values/bufferView", .type = INDEX, .target = "bufferViews", .required = true},
    {"accessors/#/sparse/values/byteOffset", .type = WHOLE},
    {"images/#/uri", .type = TEXT},
    {"images/#/bufferView", .type = INDEX, .target = "bufferViews"},
    {"samplers/#/wrapS", .type = WHOLE},
    {"samplers/#/wrapT", .type = WHOLE},
    {"textures/#/source", .type = INDEX, .target = "images"},
    {"textures/#/extensions/EXT_texture_webp/source", .type = INDEX, .target = "images"},
    {"textures/#/extensions/KHR_texture_basisu/source", .type = INDEX, .target = "images"},
    {"textures/#/extensions/EXT_texture_avif/source", .type = INDEX, .target = "images"},
    {"textures/#/extensions/MSFT_texture_dds/source", .type = INDEX, .target = "images"},
    {"textures/#/sampler", .type = INDEX, .target = "samplers"},
    {MATERIAL "pbrMetallicRoughness/baseColorFactor", .type = NUMBERS, .count = 4},
    {MATERIAL "pbrMetallicRoughness/baseColorTexture", .type = TEXTURE},
    {MATERIAL GLTF_GLOSSINESS "/diffuseFactor", .type = NUMBERS, .count = 4},
    {MATERIAL GLTF_GLOSSINESS "/diffuseTexture", .type = TEXTURE},
    {MATERIAL "emissiveFactor", .type = NUMBERS, .count = 3},
    {MATERIAL "emissiveTexture", .type = TEXTURE},
    {MATERIAL "alphaMode", .type = TEXT},
    {MATERIAL "alphaCutoff", .type = NUMBER},
    {MATERIAL "doubleSided", .type = FLAG},
    {MATERIAL GLTF_EMISSIVE_STRENGTH, .type = NUMBER},
    {MATERIAL GLTF_TRANSMISSION "/transmissionFactor", .type = NUMBER},
    {MATERIAL GLTF_TRANSMISSION "/transmissionTexture", .type = TEXTURE},
    {MATERIAL GLTF_TRANSLUCENCY "Factor", .type = NUMBER},
    {MATERIAL GLTF_TRANSLUCENCY "Texture", .type = TEXTURE},
    {MATERIAL GLTF_TRANSLUCENCY "ColorFactor", .type = NUMBERS, .count = 3},
    {MATERIAL GLTF_TRANSLUCENCY "ColorTexture", .type = TEXTURE},
    {PRIMITIVE "attributes", .type = OBJECT, .required = true},
    {PRIMITIVE "attributes/*", .type = INDEX, .target = "accessors"},
    {PRIMITIVE "targets/#/*", .type = INDEX, .target = "accessors"},
    {PRIMITIVE "indices", .type = INDEX, .target = "accessors"},
    {PRIMITIVE "material", .type = INDEX, .target = "materials"},
    {PRIMITIVE "mode", .type = WHOLE},
    {PRIMITIVE GLTF_DRACO "/bufferView", .type = INDEX, .target = "bufferViews", .required = true},
    {PRIMITIVE GLTF_DRACO "/attributes/*", .type = WHOLE},
    {"meshes/#/weights/#", .type = NUMBER},
    {"skins/#/joints/#", .type = INDEX, .target = "nodes"},
    {"skins/#/inverseBindMatrices", .type = INDEX, .target = "accessors"},
    {LIGHT "type", .type = TEXT, .required = true},
    {LIGHT "color", .type = NUMBERS, .count = 3},
    {LIGHT "intensity", .type = NUMBER},
    {LIGHT "range", .type = NUMBER},
    {LIGHT "spot/innerConeAngle", .type = NUMBER},
    {LIGHT "spot/outerConeAngle", .type = NUMBER},
    {"nodes/#/name", .type = TEXT},
    {"nodes/#/children/#", .type = INDEX, .target = "nodes"},
    {"nodes/#/mesh", .type = INDEX, .target = "meshes"},
    {"nodes/#/skin", .type = INDEX, .target = "skins"},
    {"nodes/#/weights/#", .type = NUMBER},
    {"nodes/#/matrix", .type = NUMBERS, .count = 16},
    {"nodes/#/translation", .type = NUMBERS, .count = 3},
    {"nodes/#/rotation", .type = NUMBERS, .count = 4},
    {"nodes/#/scale", .type = NUMBERS, .count = 3},
    {"nodes/#/" GLTF_NODE_LIGHT, .type = INDEX, .target = GLTF_LIGHTS, .required = true},
    {"nodes/#/" GLTF_NODE_VISIBLE, .type = FLAG},
    {"nodes/#/" GLTF_INSTANCING "/attributes/*", .type = INDEX, .target = "accessors"},
    {"scenes/#/nodes/#", .type = INDEX, .target = "nodes"},
    {"scene", .type = INDEX, .target = "scenes"},
};

static const rule texture_rules[] = {
    {"index", .type = INDEX, .target = "textures", .required = true},
    {"texCoord", .type = WHOLE},
    {GLTF_TEXTURE_TRANSFORM "/offset", .type = NUMBERS, .count = 2},
    {GLTF_TEXTURE_TRANSFORM "/scale", .type = NUMBERS, .count = 2},
    {GLTF_TEXTURE_TRANSFORM "/rotation", .type = NUMBER},
    {GLTF_TEXTURE_TRANSFORM "/texCoord", .type = WHOLE},
};

/* Those that Lumel reads or passes through with a warning, and those that change nothing in diffuse light. */
static const char *const known_extensions[] = {
    "EXT_mesh_gpu_instancing",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_ior",
    "KHR_materials_emissive_strength",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_iridescence",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_transmission",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "KHR_materials_pbrSpecularGlossiness",
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "KHR_materials_dispersion",
    "KHR_xmp_json_ld",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "EXT_texture_webp",
    "KHR_texture_basisu",
    "EXT_texture_avif",
    "MSFT_texture_dds",
    "KHR_materials_diffuse_transmission",
};

/* A walk through the file. `place` spells where it is, as in "nodes[3].mesh". */
typedef struct checker {
    const json_t *root;
    char place[200];
    error *err;
} checker;

static status check_path(checker *walk, const rule *applied, const char *path, const json_t *value);

static status refuse(const checker *walk, const char *expectation)
{
    return error_set(walk->err, STATUS_INVALID, "%s must be %s; correct it or export the file again",
                     walk->place, expectation);
}

static bool is_float(const json_t *value)
{
    return json_is_number(value) && fabs(json_number_value(value)) <= FLT_MAX;
}

static bool is_floats(const json_t *value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_float(json_array_get(value, i)))
            return false;
    return json_array_size(value) == count;
}

static status check_value(checker *walk, const rule *applied, const json_t *value)
{
    char expectation[100];
    switch (applied->type) {
    case TEXT:
        return json_is_string(value) ? STATUS_OK : refuse(walk, "text");
    case FLAG:
        return json_is_boolean(value) ? STATUS_OK : refuse(walk, "true or false");
    case OBJECT:
        return json_is_object(value) ? STATUS_OK : refuse(walk, "an object");
    case WHOLE:
        return json_to_size(value, NO_INDEX) <= UINT32_MAX
                   ? STATUS_OK
                   : refuse(walk, "a whole number from 0 to 2^32 - 1");
    case NUMBER:
        return is_float(value) ? STATUS_OK : refuse(walk, "a finite number");
    case NUMBERS:
        if (is_floats(value, applied->count))
            return STATUS_OK;
        snprintf(expectation, sizeof expectation, "%zu finite numbers", applied->count);
        return refuse(walk, expectation);
    case INDEX: {
        size_t count = json_array_size(json_at(walk->root, applied->target));
        if (json_to_size(value, NO_INDEX) < count)
            return STATUS_OK;
        snprintf(expectation, sizeof expectation, "an index into the file's %zu %s", count, applied->target);
        return refuse(walk, expectation);
    }
    case TEXTURE:
        for (size_t i = 0; i < COUNT_OF(texture_rules); i++)
            TRY(check_path(walk, &texture_rules[i], texture_rules[i].path, value));
    }
    return STATUS_OK;
}

static status check_member(checker *walk, const rule *applied, const char *rest, const json_t *object,
                           const char *key, size_t key_length)
{
    const json_t *member = json_object_getn(object, key, key_length);
    if (!member && (*rest || !applied->required))
        return STATUS_OK;
    size_t end = strlen(walk->place);
    snprintf(walk->place + end, sizeof walk->place - end, "%s%.*s", end ? "." : "", (int)key_length, key);
    TRY(check_path(walk, applied, rest, member));
    walk->place[end] = '\0';
    return STATUS_OK;
}

static status check_elements(checker *walk, const rule *applied, const char *rest, const json_t *array)
{
    if (!json_is_array(array))
        return refuse(walk, "an array");
    size_t end = strlen(walk->place);
    for (size_t i = 0; i < json_array_size(array); i++) {
        snprintf(walk->place + end, sizeof walk->place - end, "[%zu]", i);
        TRY(check_path(walk, applied, rest, json_array_get(array, i)));
    }
    walk->place[end] = '\0';
    return STATUS_OK;
}

static status check_path(checker *walk, const rule *applied, const char *path, const json_t *value)
{
    if (!*path)
        return check_value(walk, applied, value);
    size_t length = strcspn(path, "/");
    const char *rest = path + length + (path[length] == '/');
    if (*path == '#')
        return check_elements(walk, applied, rest, value);
    if (!json_is_object(value))
        return refuse(walk, "an object");
    if (*path != '*')
        return check_member(walk, applied, rest, value, path, length);

    json_t *object = (json_t *)value; /* jansson iterates only over changeable objects */
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        TRY(check_member(walk, applied, rest, value, json_object_iter_key(at), json_object_iter_key_len(at)));
    return STATUS_OK;
}

bool gltf_extension_is_known(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_extensions); i++)
        if (strcmp(known_extensions[i], name) == 0)
            return true;
    return false;
}

static status check_required_extensions(checker *walk)
{
    static const rule names = {"extensionsRequired/#", .type = TEXT};
    TRY(check_path(walk, &names, names.path, walk->root));
    const json_t *required = json_at(walk->root, "extensionsRequired");
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *name = json_string_value(json_array_get(required, i));
        if (!gltf_extension_is_known(name))
            return error_set(walk->err, STATUS_INVALID,
                             "needs the extension %s, which Lumel does not read; export the file without it",
                             name);
    }
    return STATUS_OK;
}

status gltf_check(const json_t *root, error *err)
{
    const char *version = json_text_at(root, "asset/version");
    if (!version)
        return error_set(err, STATUS_INVALID,
                         "not a glTF file, as it has no asset.version; export the scene as .glb or .gltf");
    if (strncmp(version, "2.", strlen("2.")) != 0)
        return error_set(err, STATUS_INVALID, "this is glTF %s; export it as glTF 2.0", version);

    checker walk = {.root = root, .err = err};
    TRY(check_required_extensions(&walk));
    for (size_t i = 0; i < COUNT_OF(document_rules); i++)
        TRY(check_path(&walk, &document_rules[i], document_rules[i].path, root));
    return STATUS_OK;
}
