/* The scene's images on the device, each sent when something first uses it. */
#pragma once

#include "bake/edit.h"
#include "bake/store.h"
#include "scene/items.h"

typedef struct resident_image {
    blob *source; /* NULL: not sent */
    range pixels;
} resident_image;

typedef ARRAY(resident_image) image_table; /* by slot */

/* The linear value of an sRGB byte. */
float images_linear(uint8_t byte);

void images_start(level *world);
/* Forgets the images that have changed or gone. */
void images_update(level *world);
void images_free(image_table *images);

/* A texture that shows all of an image, clamped; none for a NULL id. */
texture_record images_texture(level *world, const char *id);
/* Adds the pixels of an image, if there is one, to the hash of a record. */
content_hash images_hash(const level *world, content_hash record, const char *id);
