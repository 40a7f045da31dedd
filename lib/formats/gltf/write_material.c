/* Writes the materials and images that edits made or changed. What Lumel does not read in them is kept. */
#include "formats/common/field_json.h"
#include "formats/gltf/material.h"
#include "formats/gltf/texture.h"
#include "formats/gltf/writer.h"
#include "formats/images/color.h"
#include "formats/images/image.h"

#include <string.h>

/* Takes over the bytes. */
static json_t *view_of(gltf_writer *writer, byte_array bytes)
{
    size_t view = gltf_view_add(writer->document, bytes.items, bytes.count);
    ARRAY_FREE(bytes);
    return json_from_size(view);
}

/* Linear pixels are clamped, since glTF has no texture format for more. */
static byte_array png_of(const scene_image *image)
{
    size_t count = (size_t)image->width * image->height;
    uint8_t *converted = NULL;
    if (image->format == IMAGE_LINEAR) {
        const vec3 *colors = image->pixels->data;
        converted = memory_zeroed(count, IMAGE_CHANNELS);
        for (size_t i = 0; i < count * IMAGE_CHANNELS; i++) {
            size_t channel = i % IMAGE_CHANNELS;
            converted[i] = channel < 3 ? srgb_encode(colors[i / IMAGE_CHANNELS].axis[channel]) : UINT8_MAX;
        }
    }
    byte_array bytes = {0};
    image_encode_png(converted ? converted : image->pixels->data, image->width, image->height, IMAGE_CHANNELS,
                     &bytes);
    free(converted);
    return bytes;
}

static status exr_of(const scene_image *image, byte_array *bytes, error *err)
{
    size_t count = (size_t)image->width * image->height;
    float_image wide = {image->width, image->height, memory_zeroed(count, IMAGE_CHANNELS * sizeof(float))};
    for (size_t i = 0; i < count; i++)
        memcpy(wide.pixels + i * IMAGE_CHANNELS, (const vec3 *)image->pixels->data + i, sizeof(vec3));
    status result = image_encode_exr(&wide, "RGB", bytes, err);
    free(wide.pixels);
    return result;
}

status gltf_embed_image(gltf_writer *writer, const char *id, json_t **value, error *err)
{
    const scene_image *image = scene_find(writer->snapshot, SCENE_IMAGE, id);
    json_t *embedded = json_object_ensure(writer->written, "images");
    if (!json_object_get(embedded, id)) {
        byte_array bytes = {0};
        if (image->format == IMAGE_LINEAR)
            TRY(exr_of(image, &bytes, err));
        else
            bytes = png_of(image);
        json_object_set_new(embedded, id,
                            json_pack("{ss so}", "name", id, "bufferView", view_of(writer, bytes)));
    }
    *value = json_deep_copy(json_object_get(embedded, id));
    return STATUS_OK;
}

static void image_write(gltf_writer *writer, const scene_image *image, size_t index)
{
    json_t *entry = gltf_element(writer->document, "images", index);
    json_put(entry, "bufferView", view_of(writer, png_of(image)));
    json_put(entry, "mimeType", json_string("image/png"));
    json_erase(entry, "uri");
    gltf_textures_follow(writer->document, index);
    json_erase(entry, PIXELS_EXTRA);
}

/* The index of the image's element, which is added if the document has none. */
static size_t image_element(gltf_writer *writer, const scene_image *image)
{
    size_t index = gltf_index_of(writer, SCENE_IMAGE, image->item.id);
    if (index == NO_INDEX) {
        index = json_push(writer->document->root, "images", json_pack("{ss}", "name", image->item.id));
        gltf_index_set(writer, &image->item, index);
        image_write(writer, image, index);
    }
    return index;
}

static size_t texture_add(gltf_writer *writer, const scene_texture *texture)
{
    size_t index = image_element(writer, scene_find(writer->snapshot, SCENE_IMAGE, texture->image));
    return gltf_texture_add(writer->document, index, texture->wrap_s, texture->wrap_t);
}

static void texture_write(gltf_writer *writer, json_t *entry, const char *path, const scene_texture *texture)
{
    if (!texture->image) {
        json_erase(entry, path);
        return;
    }
    json_t *use = json_pack("{sI}", "index", (json_int_t)texture_add(writer, texture));
    if (texture->uv_set > 0)
        json_put(use, "texCoord", json_from_size(gltf_second_uv_set(entry)));
    float offset[] = {texture->offset.x, texture->offset.y};
    float scale[] = {texture->scale.x, texture->scale.y};
    if (offset[0] != 0 || offset[1] != 0 || scale[0] != 1 || scale[1] != 1 || texture->rotation != 0) {
        json_put(use, GLTF_TEXTURE_TRANSFORM,
                 json_pack("{so so so}", "offset", json_from_floats(offset, 2), "scale",
                           json_from_floats(scale, 2), "rotation", json_from_float(texture->rotation)));
        gltf_extension_use(writer->document, "KHR_texture_transform");
    }
    json_put(entry, path, use);
}

static bool differs(const scene_material *material, const scene_material *before, const char *name)
{
    return !field_equal(field_named(SCENE_MATERIAL, name, NULL), material, before);
}

static void albedo_write(gltf_writer *writer, json_t *entry, const scene_material *material,
                         const scene_material *before)
{
    bool is_glossy = json_at(entry, GLTF_GLOSSINESS);
    float base[] = {material->albedo.x, material->albedo.y, material->albedo.z, material->alpha};
    if (differs(material, before, "albedo") || differs(material, before, "alpha"))
        json_put(entry, is_glossy ? GLTF_GLOSSINESS "/diffuseFactor" : "pbrMetallicRoughness/baseColorFactor",
                 json_from_floats(base, COUNT_OF(base)));
    if (differs(material, before, "albedo_texture"))
        texture_write(writer, entry,
                      is_glossy ? GLTF_GLOSSINESS "/diffuseTexture" : "pbrMetallicRoughness/baseColorTexture",
                      &material->albedo_texture);
}

static void translucency_write(gltf_writer *writer, json_t *entry, const scene_material *material,
                               const scene_material *before)
{
    if (differs(material, before, "translucency"))
        json_put(entry, GLTF_TRANSLUCENCY "Factor", json_from_float(material->translucency));
    if (differs(material, before, "translucency_color"))
        json_put(entry, GLTF_TRANSLUCENCY "ColorFactor",
                 json_from_floats(material->translucency_color.axis, 3));
    if (differs(material, before, "translucency_texture"))
        texture_write(writer, entry, GLTF_TRANSLUCENCY "Texture", &material->translucency_texture);
    if (differs(material, before, "translucency_color_texture"))
        texture_write(writer, entry, GLTF_TRANSLUCENCY "ColorTexture", &material->translucency_color_texture);
    if (json_at(entry, "extensions/KHR_materials_diffuse_transmission"))
        gltf_extension_use(writer->document, "KHR_materials_diffuse_transmission");
}

static void material_patch(gltf_writer *writer, json_t *entry, const scene_material *material,
                           const scene_material *before)
{
    static const char *const alpha_modes[] = {
        [ALPHA_OPAQUE] = "OPAQUE", [ALPHA_MASK] = "MASK", [ALPHA_BLEND] = "BLEND"};
    albedo_write(writer, entry, material, before);
    if (differs(material, before, "emission"))
        gltf_material_set_emission(writer->document, entry, material->emission);
    if (differs(material, before, "emission_texture"))
        texture_write(writer, entry, "emissiveTexture", &material->emission_texture);
    if (differs(material, before, "alpha_mode"))
        json_put(entry, "alphaMode", json_string(alpha_modes[material->alpha_mode]));
    if (differs(material, before, "alpha_cutoff"))
        json_put(entry, "alphaCutoff", json_from_float(material->alpha_cutoff));
    if (differs(material, before, "double_sided"))
        json_put(entry, "doubleSided", json_boolean(material->double_sided));
    if (differs(material, before, "transmission"))
        json_put(entry, GLTF_TRANSMISSION "/transmissionFactor", json_from_float(material->transmission));
    if (differs(material, before, "transmission_texture"))
        texture_write(writer, entry, GLTF_TRANSMISSION "/transmissionTexture",
                      &material->transmission_texture);
    if (json_at(entry, GLTF_TRANSMISSION))
        gltf_extension_use(writer->document, "KHR_materials_transmission");
    translucency_write(writer, entry, material, before);

    /* An extra would overrule what was just written. */
    const field_table *table = &kind_describe(SCENE_MATERIAL)->table;
    for (size_t i = 0; i < table->count; i++) {
        char *path = text_format("extras/" EXTRA_PREFIX "%s", table->fields[i].name);
        if (!field_equal(&table->fields[i], material, before))
            json_erase(entry, path);
        free(path);
    }
    if (material->style)
        json_put(gltf_extras_of(entry), "lumel_style", json_string(material->style));
    if (material->density_scale != 1)
        json_put(gltf_extras_of(entry), "lumel_density_scale", json_from_float(material->density_scale));
    if (!material->lightmapped)
        json_put(gltf_extras_of(entry), "lumel_lightmapped", json_false());
}

static void material_write(gltf_writer *writer, const scene_material *material)
{
    const scene_material *before = gltf_original(writer, &material->item);
    scene_material *blank = scene_item_create(SCENE_MATERIAL, material->item.id);
    blank->albedo = vec3_splat(1);
    if (!before) {
        json_t *entry =
            json_pack("{ss s{si}}", "name", material->item.id, "pbrMetallicRoughness", "metallicFactor", 0);
        gltf_index_set(writer, &material->item, json_push(writer->document->root, "materials", entry));
    }
    size_t index = gltf_index_of(writer, SCENE_MATERIAL, material->item.id);
    material_patch(writer, gltf_element(writer->document, "materials", index), material,
                   before ? before : blank);
    scene_item_release(blank);
}

void gltf_write_materials(gltf_writer *writer)
{
    for (size_t i = 0; i < writer->source.ids[SCENE_IMAGE].count; i++) {
        const char *id = gltf_asset_id(&writer->source, SCENE_IMAGE, i);
        const scene_image *image = scene_find(writer->snapshot, SCENE_IMAGE, id);
        if (image && !gltf_is_unchanged(writer, SCENE_IMAGE, id))
            image_write(writer, image, i);
    }
    for (uint32_t slot = 0; slot < scene_slot_count(writer->snapshot, SCENE_MATERIAL); slot++) {
        const scene_material *material = scene_at(writer->snapshot, SCENE_MATERIAL, slot);
        if (material && !gltf_is_unchanged(writer, SCENE_MATERIAL, material->item.id))
            material_write(writer, material);
    }
}

/* The ids of the images that materials use, as the keys of an object. */
static json_t *textured_images(const scene *snapshot)
{
    json_t *ids = json_object();
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_MATERIAL); slot++) {
        const scene_material *material = scene_at(snapshot, SCENE_MATERIAL, slot);
        if (!material)
            continue;
        const char *used[] = {material->albedo_texture.image, material->emission_texture.image,
                              material->transmission_texture.image, material->translucency_texture.image,
                              material->translucency_color_texture.image};
        for (size_t i = 0; i < COUNT_OF(used); i++)
            if (used[i])
                json_object_set_new(ids, used[i], json_true());
    }
    return ids;
}

static status image_complete(gltf_writer *writer, const scene_image *image, bool is_textured, error *err)
{
    const char *id = image->item.id;
    if (!is_textured && json_object_get(json_object_get(writer->written, "images"), id))
        return STATUS_OK;
    json_t *entry = gltf_element(writer->document, "images", image_element(writer, image));
    if (!is_textured)
        json_put(gltf_extras_of(entry), "lumel_id", json_string(id));
    if (image->format != IMAGE_LINEAR || gltf_is_unchanged(writer, SCENE_IMAGE, id))
        return STATUS_OK;
    json_t *pixels = NULL;
    TRY(gltf_embed_image(writer, id, &pixels, err));
    json_put(gltf_extras_of(entry), "lumel_pixels", pixels);
    return STATUS_OK;
}

status gltf_complete_images(gltf_writer *writer, error *err)
{
    for (size_t i = 0; i < gltf_count(writer->document, "images"); i++)
        if (!scene_find(writer->snapshot, SCENE_IMAGE, gltf_asset_id(&writer->source, SCENE_IMAGE, i)))
            json_erase(gltf_element(writer->document, "images", i), ID_EXTRA);
    json_t *textured = textured_images(writer->snapshot);
    status result = STATUS_OK;
    for (uint32_t slot = 0; result == STATUS_OK && slot < scene_slot_count(writer->snapshot, SCENE_IMAGE);
         slot++) {
        const scene_image *image = scene_at(writer->snapshot, SCENE_IMAGE, slot);
        if (image)
            result = image_complete(writer, image, json_object_get(textured, image->item.id), err);
    }
    json_decref(textured);
    return result;
}
