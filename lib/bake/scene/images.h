/* The scene's images on the device. Each is sent when something first uses it. */
#pragma once

#include "bake/dispatch/allocator.h"
#include "scene/scene.h"

typedef struct image_table image_table;

image_table *images_create(allocator *memory);
void images_destroy(image_table *images);
/* Forgets the images that have changed or gone. */
void images_update(image_table *images, const scene *snapshot);

/* Returns a texture that shows all of an image, clamped; or no texture, for a NULL id. */
texture_record images_texture(image_table *images, const scene *snapshot, const char *id);
/* Adds the pixels of an image, if there is one, to the hash of a record. */
content_hash images_hash(const scene *snapshot, content_hash record, const char *id);
/* Returns the linear value of an sRGB byte. */
float images_linear(uint8_t byte);
