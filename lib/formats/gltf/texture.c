#include "formats/gltf/texture.h"

typedef struct texture_format {
    const char *name, *media_type;
    const char *extension, *path; /* `path` leads from a texture to its image. */
    bool is_decoded;
} texture_format;

#define EXTENSION(name) name, "extensions/" name "/source"

/* In the order of preference. */
static const texture_format formats[] = {
    {"PNG", "image/png", NULL, "source", true},
    {"WebP", "image/webp", EXTENSION("EXT_texture_webp"), true},
    {"KTX2", "image/ktx2", EXTENSION("KHR_texture_basisu"), false},
    {"AVIF", "image/avif", EXTENSION("EXT_texture_avif"), false},
    {"DDS", "image/vnd-ms.dds", EXTENSION("MSFT_texture_dds"), false},
};

static const texture_format *format_of(const gltf_document *document, size_t image)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (json_text_is(gltf_element(document, "images", image), "mimeType", formats[i].media_type))
            return &formats[i];
    return formats;
}

size_t gltf_texture_image(const json_t *texture)
{
    size_t image = NO_INDEX;
    for (size_t i = 0; i < COUNT_OF(formats) && image == NO_INDEX; i++)
        image = json_size_at(texture, formats[i].path, NO_INDEX);
    return image;
}

const char *gltf_image_foreign_format(const gltf_document *document, size_t image)
{
    const texture_format *format = format_of(document, image);
    return format->is_decoded ? NULL : format->name;
}

size_t gltf_texture_add(gltf_document *document, size_t image, texture_wrap wrap_s, texture_wrap wrap_t)
{
    static const int wraps[] = {
        [WRAP_REPEAT] = GLTF_WRAP_REPEAT, [WRAP_CLAMP] = GLTF_WRAP_CLAMP, [WRAP_MIRROR] = GLTF_WRAP_MIRROR};
    size_t sampler = json_push(document->root, "samplers",
                               json_pack("{si si}", "wrapS", wraps[wrap_s], "wrapT", wraps[wrap_t]));
    json_t *texture = json_pack("{sI}", "sampler", (json_int_t)sampler);
    const texture_format *format = format_of(document, image);
    json_put(texture, format->path, json_from_size(image));
    if (format->extension)
        gltf_extension_require(document, format->extension);
    return json_push(document->root, "textures", texture);
}

void gltf_textures_follow(gltf_document *document, size_t image)
{
    for (size_t i = 0; i < gltf_count(document, "textures"); i++) {
        json_t *texture = gltf_element(document, "textures", i);
        if (gltf_texture_image(texture) != image)
            continue;
        for (size_t k = 0; k < COUNT_OF(formats); k++)
            json_erase(texture, formats[k].path);
        json_put(texture, "source", json_from_size(image));
    }
}
