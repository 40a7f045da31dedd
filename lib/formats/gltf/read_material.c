/* glTF materials, and the images that they need. */
#include "base/parallel.h"
#include "formats/gltf/reader.h"
#include "formats/gltf/texture.h"
#include "formats/images/image.h"

#define DEFAULT_CUTOFF 0.5F
/* Of all the images that colour light: 128 textures of 4096 a side, which take 8 GiB. */
#define PIXEL_LIMIT ((size_t)1 << 31)

enum {
    LIT_TEXTURES = 5
};

static const json_t *albedo_texture_of(const json_t *material)
{
    const json_t *glossiness = json_at(material, GLTF_GLOSSINESS);
    return glossiness ? json_at(glossiness, "diffuseTexture")
                      : json_at(material, "pbrMetallicRoughness/baseColorTexture");
}

static size_t uv_set_of(const json_t *use)
{
    return json_size_at(use, GLTF_TEXTURE_TRANSFORM "/texCoord", json_size_at(use, "texCoord", 0));
}

/* Of the textures that change light: albedo, emission, transmission and translucency. NULL if it has none. */
static const json_t *lit_texture_of(const json_t *material, size_t which)
{
    const json_t *uses[LIT_TEXTURES] = {albedo_texture_of(material), json_at(material, "emissiveTexture"),
                                        json_at(material, GLTF_TRANSMISSION "/transmissionTexture"),
                                        json_at(material, GLTF_TRANSLUCENCY "Texture"),
                                        json_at(material, GLTF_TRANSLUCENCY "ColorTexture")};
    return uses[which];
}

size_t gltf_second_uv_set(const json_t *material)
{
    for (size_t i = 0; i < LIT_TEXTURES; i++)
        if (uv_set_of(lit_texture_of(material, i)) > 0)
            return uv_set_of(lit_texture_of(material, i));
    return 1;
}

/* The image of one of those, counted through all materials; or NO_INDEX. */
static size_t lit_image_at(const gltf_document *document, size_t place)
{
    const json_t *use =
        lit_texture_of(gltf_element(document, "materials", place / LIT_TEXTURES), place % LIT_TEXTURES);
    return gltf_texture_image(gltf_element(document, "textures", json_size_at(use, "index", NO_INDEX)));
}

status gltf_check_pixels(gltf_reader *reader)
{
    const gltf_document *document = reader->document;
    bool *is_counted = NEW(bool, gltf_count(document, "images"));
    size_t total = 0;
    for (size_t i = 0; i < LIT_TEXTURES * gltf_count(document, "materials"); i++) {
        size_t image = lit_image_at(document, i);
        size_t view = json_size_at(gltf_element(document, "images", image), "bufferView", NO_INDEX);
        if (view == NO_INDEX || is_counted[image])
            continue;
        is_counted[image] = true;
        size_t size = 0;
        const uint8_t *bytes = gltf_view_bytes(document, view, &size);
        total += image_pixel_count(bytes, size);
    }
    free(is_counted);
    if (total > PIXEL_LIMIT)
        return error_set(reader->err, STATUS_LIMIT,
                         "its colour textures have %zu pixels, past the limit of %zu; make them smaller",
                         total, PIXEL_LIMIT);
    return STATUS_OK;
}

/* An export keeps linear pixels in an extra, since glTF's own formats would clamp them. */
static size_t image_view(const gltf_document *document, const json_t *entry)
{
    size_t linear = json_size_at(entry, PIXELS_EXTRA "/bufferView", NO_INDEX);
    return linear < gltf_count(document, "bufferViews") ? linear : json_size_at(entry, "bufferView", 0);
}

static status image_decode_at(const gltf_document *document, size_t index, scene_image *image, error *err)
{
    size_t size = 0;
    const uint8_t *bytes =
        gltf_view_bytes(document, image_view(document, gltf_element(document, "images", index)), &size);
    return image_decode(bytes, size, image, err);
}

/* A failure is met again, and reported, when the image is needed. */
static void image_decode_task(void *context, size_t index)
{
    const gltf_reader *reader = context;
    if (reader->decoded[index])
        image_decode_at(reader->document, index, reader->decoded[index], &(error){0});
}

/* Decodes the materials' images side by side. */
static void images_decode_ahead(gltf_reader *reader)
{
    const gltf_document *document = reader->document;
    size_t count = gltf_count(document, "images");
    reader->decoded = NEW(scene_image *, count);
    for (size_t i = 0; i < LIT_TEXTURES * gltf_count(document, "materials"); i++) {
        size_t image = lit_image_at(document, i);
        if (image < count && !reader->decoded[image] &&
            json_at(gltf_element(document, "images", image), "bufferView") &&
            !gltf_image_foreign_format(document, image))
            reader->decoded[image] = scene_item_create(SCENE_IMAGE, "");
    }
    parallel_run(count, image_decode_task, reader);
}

/* Decodes an image the first time that it is needed. False, with a warning, if that fails. */
static bool image_load(gltf_reader *reader, size_t index)
{
    const char *id = gltf_asset_id(reader->asset, SCENE_IMAGE, index);
    if (json_object_get(reader->image_outcomes, id))
        return json_is_true(json_object_get(reader->image_outcomes, id));

    const json_t *entry = gltf_element(reader->document, "images", index);
    const char *uri = json_text_at(entry, "uri");
    error cause = {0};
    const char *foreign_format = gltf_image_foreign_format(reader->document, index);
    if (foreign_format) {
        error_format(&cause, STATUS_INVALID,
                     "%s is passed through, but not decoded; export it as PNG, JPEG or WebP", foreign_format);
    } else if (reader->decoded[index] && reader->decoded[index]->pixels) {
        scene_draft_copy(reader->draft, reader->decoded[index], id);
    } else if (json_at(entry, "bufferView")) {
        if (image_decode_at(reader->document, index, scene_draft_edit(reader->draft, SCENE_IMAGE, id),
                            &cause) != STATUS_OK)
            scene_draft_remove(reader->draft, SCENE_IMAGE, id);
    } else {
        error_format(&cause, STATUS_NOT_FOUND, "cannot find %s; put it beside the scene",
                     uri ? uri : "its data");
    }
    if (cause.code != STATUS_OK)
        ARRAY_PUSH(*reader->warnings, text_format("image \"%s\": %s; until then it counts as %g", id,
                                                  cause.message, DEFAULT_ALBEDO));
    json_object_set_new(reader->image_outcomes, id, json_boolean(cause.code == STATUS_OK));
    return cause.code == STATUS_OK;
}

static texture_wrap wrap_of(const json_t *sampler, const char *key)
{
    size_t mode = json_size_at(sampler, key, 0);
    return mode == GLTF_WRAP_CLAMP ? WRAP_CLAMP : mode == GLTF_WRAP_MIRROR ? WRAP_MIRROR : WRAP_REPEAT;
}

static vec2 vec2_at(const json_t *object, const char *path, float fallback)
{
    float values[] = {fallback, fallback};
    json_floats_at(object, path, values, COUNT_OF(values));
    return (vec2){values[0], values[1]};
}

/* Yields what the texture's factor is to be multiplied by: 1, unless its image is missing. */
static float texture_read(gltf_reader *reader, size_t material, const json_t *use, scene_texture *texture)
{
    if (!use)
        return 1;
    const char *owner = gltf_asset_id(reader->asset, SCENE_MATERIAL, material);
    const json_t *entry = gltf_element(reader->document, "textures", json_size_at(use, "index", 0));
    size_t image = gltf_texture_image(entry);
    if (image == NO_INDEX)
        ARRAY_PUSH(*reader->warnings,
                   text_format("material \"%s\": a texture has no PNG, JPEG or WebP image, and counts as %g",
                               owner, DEFAULT_ALBEDO));
    if (image == NO_INDEX || !image_load(reader, image))
        return DEFAULT_ALBEDO;

    size_t second_set = gltf_second_uv_set(gltf_element(reader->document, "materials", material));
    if (uv_set_of(use) > 0 && uv_set_of(use) != second_set)
        ARRAY_PUSH(*reader->warnings,
                   text_format("material \"%s\": only one UV set besides the first is read, so TEXCOORD_%zu "
                               "stands in for TEXCOORD_%zu",
                               owner, second_set, uv_set_of(use)));
    const json_t *sampler =
        gltf_element(reader->document, "samplers", json_size_at(entry, "sampler", NO_INDEX));
    *texture = (scene_texture){
        .image = text_copy(gltf_asset_id(reader->asset, SCENE_IMAGE, image)),
        .uv_set = uv_set_of(use) > 0,
        .offset = vec2_at(use, GLTF_TEXTURE_TRANSFORM "/offset", 0),
        .scale = vec2_at(use, GLTF_TEXTURE_TRANSFORM "/scale", 1),
        .rotation = json_float_at(use, GLTF_TEXTURE_TRANSFORM "/rotation", 0),
        .wrap_s = wrap_of(sampler, "wrapS"),
        .wrap_t = wrap_of(sampler, "wrapT"),
    };
    return 1;
}

static void translucency_read(gltf_reader *reader, size_t index, scene_material *material)
{
    const json_t *entry = gltf_element(reader->document, "materials", index);
    material->translucency = CLAMP(json_float_at(entry, GLTF_TRANSLUCENCY "Factor", 0), 0, 1) *
                             texture_read(reader, index, json_at(entry, GLTF_TRANSLUCENCY "Texture"),
                                          &material->translucency_texture);
    vec3 color = vec3_splat(1);
    json_floats_at(entry, GLTF_TRANSLUCENCY "ColorFactor", color.axis, 3);
    material->translucency_color =
        vec3_scale(vec3_min(vec3_max(color, vec3_splat(0)), vec3_splat(1)),
                   texture_read(reader, index, json_at(entry, GLTF_TRANSLUCENCY "ColorTexture"),
                                &material->translucency_color_texture));
}

static status material_read(gltf_reader *reader, size_t index)
{
    const json_t *entry = gltf_element(reader->document, "materials", index);
    scene_material *material =
        scene_draft_edit(reader->draft, SCENE_MATERIAL, gltf_asset_id(reader->asset, SCENE_MATERIAL, index));

    float base[] = {1, 1, 1, 1};
    json_floats_at(entry,
                   json_at(entry, GLTF_GLOSSINESS) ? GLTF_GLOSSINESS "/diffuseFactor"
                                                   : "pbrMetallicRoughness/baseColorFactor",
                   base, COUNT_OF(base));
    for (size_t i = 0; i < COUNT_OF(base); i++)
        base[i] = CLAMP(base[i], 0, 1);
    material->albedo =
        vec3_scale(vec3_make(base[0], base[1], base[2]),
                   texture_read(reader, index, albedo_texture_of(entry), &material->albedo_texture));
    material->alpha = base[3];
    material->alpha_mode = json_text_is(entry, "alphaMode", "MASK")    ? ALPHA_MASK
                           : json_text_is(entry, "alphaMode", "BLEND") ? ALPHA_BLEND
                                                                       : ALPHA_OPAQUE;
    material->alpha_cutoff = json_float_at(entry, "alphaCutoff", DEFAULT_CUTOFF);
    material->double_sided = json_is_true(json_at(entry, "doubleSided"));

    json_floats_at(entry, "emissiveFactor", material->emission.axis, 3);
    float strength =
        json_float_at(entry, GLTF_EMISSIVE_STRENGTH, 1) *
        texture_read(reader, index, json_at(entry, "emissiveTexture"), &material->emission_texture);
    material->emission = vec3_scale(material->emission, strength);

    const json_t *transmission = json_at(entry, GLTF_TRANSMISSION);
    material->transmission = json_float_at(transmission, "transmissionFactor", 0) *
                             texture_read(reader, index, json_at(transmission, "transmissionTexture"),
                                          &material->transmission_texture);
    translucency_read(reader, index, material);

    gltf_warn_of_extras(reader, entry, 1U << SCENE_MATERIAL);
    return gltf_read_extras(reader, entry, material);
}

status gltf_read_materials(gltf_reader *reader)
{
    const text_array *ids = &reader->asset->ids[SCENE_MATERIAL];
    images_decode_ahead(reader);
    status result = STATUS_OK;
    for (size_t i = 0; i < ids->count && result == STATUS_OK; i++)
        if (ids->items[i])
            result = material_read(reader, i);
    for (size_t i = 0; i < gltf_count(reader->document, "images"); i++) {
        if (result == STATUS_OK && json_text_at(gltf_element(reader->document, "images", i), ID_EXTRA))
            image_load(reader, i);
        scene_item_release(reader->decoded[i]);
    }
    free((void *)reader->decoded);
    reader->decoded = NULL;
    return result;
}
