/* Which image a glTF texture shows. Only PNG and JPEG may be its `source`; other formats hang in extensions.
 */
#pragma once

#include "formats/gltf/document.h"
#include "scene/items.h"

/* The index of the image that Lumel is most likely to decode, or NO_INDEX. */
size_t gltf_texture_image(const json_t *texture);
/* The name of the image's format if Lumel has no decoder for it, and otherwise NULL. */
const char *gltf_image_foreign_format(const gltf_document *document, size_t image);

/* Adds a texture with a sampler of its own, and yields its index. */
size_t gltf_texture_add(gltf_document *document, size_t image, texture_wrap wrap_s, texture_wrap wrap_t);
/* Call it when an image has been rewritten as PNG. Its textures then show nothing else. */
void gltf_textures_follow(gltf_document *document, size_t image);
