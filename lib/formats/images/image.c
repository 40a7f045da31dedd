#include "formats/images/image.h"

#include "formats/common/file.h"
#include "formats/images/exr.h"
#include "runtime/halves.h"
#include "scene/scene_limits.h"

#include <limits.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <string.h>
#include <webp/decode.h>

static status image_refuse_damaged(const char *reason, error *err)
{
    return error_set(err, STATUS_INVALID, "the image is damaged (%s); save it again", reason);
}

static status image_check_size(long long width, long long height, error *err)
{
    if (width < 1 || height < 1)
        return image_refuse_damaged("it has no pixels", err);
    if (width > LIMIT_IMAGE_SIDE || height > LIMIT_IMAGE_SIDE)
        return error_set(err, STATUS_LIMIT, "the image is %lld x %lld pixels; resize it to at most %d a side",
                         width, height, LIMIT_IMAGE_SIDE);
    return STATUS_OK;
}

status image_decode_exr(const uint8_t *bytes, size_t size, float_image *image, error *err)
{
    int64_t width = 0;
    int64_t height = 0;
    TRY(exr_measure(bytes, size, &width, &height, err));
    TRY(image_check_size(width, height, err));
    float *pixels = memory_zeroed((size_t)(width * height), IMAGE_CHANNELS * sizeof(float));
    status result = exr_decode(bytes, size, pixels, err);
    if (result == STATUS_OK)
        *image = (float_image){(uint32_t)width, (uint32_t)height, pixels};
    else
        free(pixels);
    return result;
}

status image_read_exr(const char *folder, const char *name, float_image *image, error *err)
{
    char *path = path_join(folder, name);
    byte_array bytes = {0};
    status result = file_read(path, &bytes, err);
    if (result == STATUS_OK && image_decode_exr(bytes.items, bytes.count, image, err) != STATUS_OK)
        result = error_wrap(err, "%s", path);
    ARRAY_FREE(bytes);
    free(path);
    return result;
}

static void image_set_pixels(scene_image *image, uint32_t width, uint32_t height, image_format format,
                             blob *pixels)
{
    blob_release(image->pixels);
    image->width = width;
    image->height = height;
    image->format = format;
    image->pixels = pixels;
}

/* Frees the pixels of `decoded`. */
static void image_set_linear(scene_image *image, float_image decoded)
{
    size_t count = (size_t)decoded.width * decoded.height;
    vec3 *colors = NEW(vec3, count);
    for (size_t pixel = 0; pixel < count; pixel++) {
        for (int channel = 0; channel < 3; channel++) {
            float value = decoded.pixels[pixel * IMAGE_CHANNELS + channel];
            colors[pixel].axis[channel] = isfinite(value) && value > 0 ? value : 0;
        }
    }
    free(decoded.pixels);
    image_set_pixels(image, decoded.width, decoded.height, IMAGE_LINEAR,
                     blob_adopt(colors, count * sizeof *colors));
}

/* Past the end of a Radiance file stb reads zeros, which are runs of no pixels, and so it never returns. This
 * source yields ones there. */
typedef struct hdr_source {
    const uint8_t *bytes;
    int left;
    bool has_run_out;
} hdr_source;

static int hdr_source_read(void *context, char *data, int size)
{
    hdr_source *source = context;
    if (source->left == 0) {
        source->has_run_out = true;
        memset(data, 1, (size_t)size);
        return size;
    }
    size = MIN(size, source->left);
    memcpy(data, source->bytes, (size_t)size);
    source->bytes += size;
    source->left -= size;
    return size;
}

static int hdr_source_has_ended(void *context)
{
    return ((const hdr_source *)context)->has_run_out;
}

static status image_decode_hdr(const uint8_t *bytes, int size, scene_image *image, error *err)
{
    hdr_source source = {bytes, size, .has_run_out = false};
    stbi_io_callbacks calls = {.read = hdr_source_read, .eof = hdr_source_has_ended};
    int width = 0;
    int height = 0;
    float *pixels = stbi_loadf_from_callbacks(&calls, &source, &width, &height, &(int){0}, IMAGE_CHANNELS);
    if (!pixels || source.has_run_out) {
        free(pixels);
        return image_refuse_damaged(source.has_run_out ? "it is cut short" : stbi_failure_reason(), err);
    }
    image_set_linear(image, (float_image){(uint32_t)width, (uint32_t)height, pixels});
    return STATUS_OK;
}

static status image_decode_webp(const uint8_t *bytes, size_t size, scene_image *image, error *err)
{
    WebPBitstreamFeatures features = {0};
    WebPGetFeatures(bytes, size, &features);
    TRY(image_check_size(features.width, features.height, err));
    if (features.has_animation)
        return error_set(err, STATUS_INVALID, "the WebP image is animated; save one frame of it");
    int row_size = features.width * IMAGE_CHANNELS;
    size_t total = (size_t)row_size * (size_t)features.height;
    uint8_t *pixels = NEW(uint8_t, total);
    if (!WebPDecodeRGBAInto(bytes, size, pixels, total, row_size)) {
        free(pixels);
        return image_refuse_damaged("its WebP data is wrong or cut short", err);
    }
    image_set_pixels(image, (uint32_t)features.width, (uint32_t)features.height, IMAGE_SRGB8,
                     blob_adopt(pixels, total));
    return STATUS_OK;
}

/* The library also takes a bare stream, which another format might resemble. */
static bool webp_measure(const uint8_t *bytes, size_t size, int *width, int *height)
{
    return size > strlen("RIFF") && memcmp(bytes, "RIFF", strlen("RIFF")) == 0 &&
           WebPGetInfo(bytes, size, width, height);
}

static status image_decode_common(const uint8_t *bytes, int size, scene_image *image, error *err)
{
    int width = 0;
    int height = 0;
    if (!stbi_info_from_memory(bytes, size, &width, &height, &(int){0}))
        return error_set(err, STATUS_INVALID,
                         "not a PNG, JPEG, WebP, HDR or EXR image; convert it to one of those");
    TRY(image_check_size(width, height, err));
    if (stbi_is_hdr_from_memory(bytes, size))
        return image_decode_hdr(bytes, size, image, err);
    uint8_t *pixels = stbi_load_from_memory(bytes, size, &width, &height, &(int){0}, IMAGE_CHANNELS);
    if (!pixels)
        return image_refuse_damaged(stbi_failure_reason(), err);
    image_set_pixels(image, (uint32_t)width, (uint32_t)height, IMAGE_SRGB8,
                     blob_adopt(pixels, (size_t)width * (size_t)height * IMAGE_CHANNELS));
    return STATUS_OK;
}

status image_decode(const uint8_t *bytes, size_t size, scene_image *image, error *err)
{
    if (size > INT_MAX)
        return error_set(err, STATUS_LIMIT, "the image file is larger than 2 GiB; resize it");
    if (webp_measure(bytes, size, &(int){0}, &(int){0}))
        return image_decode_webp(bytes, size, image, err);
    if (!exr_has_signature(bytes, size))
        return image_decode_common(bytes, (int)size, image, err);
    float_image decoded;
    if (image_decode_exr(bytes, size, &decoded, err) != STATUS_OK)
        return error_wrap(err, "save it again, as one RGB layer");
    image_set_linear(image, decoded);
    return STATUS_OK;
}

size_t image_pixel_count(const uint8_t *bytes, size_t size)
{
    int width = 0;
    int height = 0;
    bool is_sound = (webp_measure(bytes, size, &width, &height) ||
                     stbi_info_from_memory(bytes, (int)MIN(size, INT_MAX), &width, &height, &(int){0})) &&
                    image_check_size(width, height, &(error){0}) == STATUS_OK;
    return is_sound ? (size_t)width * (size_t)height : 0;
}

status image_read(const char *path, scene_image *image, error *err)
{
    byte_array bytes = {0};
    TRY(file_read(path, &bytes, err));
    status result = image_decode(bytes.items, bytes.count, image, err);
    ARRAY_FREE(bytes);
    return result == STATUS_OK ? result : error_wrap(err, "%s", path);
}

static void encoded_append(void *bytes, void *data, int size)
{
    byte_array_append(bytes, data, (size_t)size);
}

void image_encode_hdr(const float_image *image, byte_array *bytes)
{
    stbi_write_hdr_to_func(encoded_append, bytes, (int)image->width, (int)image->height, IMAGE_CHANNELS,
                           image->pixels);
}

static void exr_append(void *bytes, const void *data, size_t size)
{
    byte_array_append(bytes, data, size);
}

status image_encode_exr(const float_image *image, const char *names, byte_array *bytes, error *err)
{
    static const char order[] = "RGBA";
    size_t first = (size_t)(strchr(order, names[0]) - order);
    size_t end = first + strlen(names);
    float largest = 0;
    for (size_t pixel = 0; pixel < (size_t)image->width * image->height; pixel++)
        for (size_t channel = first; channel < end; channel++)
            largest = MAX(largest, fabsf(image->pixels[pixel * IMAGE_CHANNELS + channel]));
    exr_encoding how = {
        (int)image->width, (int)image->height, names, .is_half = largest <= HALF_LARGEST, exr_append, bytes};
    return exr_encode(image->pixels, &how, err);
}
