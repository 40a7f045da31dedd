/* Image files: PNG, JPEG, WebP, Radiance HDR and OpenEXR in; PNG, HDR and OpenEXR out. Rows run from the top.
 */
#pragma once

#include "base/array.h"
#include "scene/items.h"

/* RGBA floats. */
typedef struct float_image {
    uint32_t width, height;
    float *pixels;
} float_image;

enum {
    IMAGE_CHANNELS = 4
};

/* Both set the size, format and pixels of `image`, and release any pixels that it had. The content decides
 * the format, not the name. Negative and non-finite values become 0. */
status image_decode(const uint8_t *bytes, size_t size, scene_image *image, error *err);
status image_read(const char *path, scene_image *image, error *err);
/* What the header of a PNG, JPEG or WebP file claims; 0 for one that would not be decoded. */
size_t image_pixel_count(const uint8_t *bytes, size_t size);

/* The encoders append to `bytes`. A PNG is made from grey, RGB or RGBA bytes, and has from 1 to a million
 * pixels on each side. */
void image_encode_png(const uint8_t *pixels, uint32_t width, uint32_t height, int channels,
                      byte_array *bytes);
void image_encode_hdr(const float_image *image, byte_array *bytes);
/* Writes a run of the channels "RGBA", such as "RGB", as half floats unless a value is too large for them. */
status image_encode_exr(const float_image *image, const char *names, byte_array *bytes, error *err);
/* In both, a file of one channel fills all four. The caller frees the pixels. */
status image_decode_exr(const uint8_t *bytes, size_t size, float_image *image, error *err);
status image_read_exr(const char *folder, const char *name, float_image *image, error *err);
