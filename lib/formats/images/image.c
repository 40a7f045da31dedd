#include "formats/images/image.h"

#include "formats/common/file.h"
#include "runtime/halves.h"
#include "scene/scene_limits.h"

#include <limits.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <string.h>
#include <tinyexr.h>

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

static status exr_fail(const char *reason, error *err)
{
    error_format(err, STATUS_INVALID, "OpenEXR: %s", reason ? reason : "the file is damaged");
    FreeEXRErrorMessage(reason);
    return STATUS_INVALID;
}

static status exr_check_size(const uint8_t *bytes, size_t size, error *err)
{
    EXRVersion version;
    EXRHeader header;
    const char *reason = NULL;
    InitEXRHeader(&header);
    bool parsed = ParseEXRVersionFromMemory(&version, bytes, size) == TINYEXR_SUCCESS &&
                  ParseEXRHeaderFromMemory(&header, &version, bytes, size, &reason) == TINYEXR_SUCCESS;
    EXRBox2i window = header.data_window;
    FreeEXRHeader(&header);
    if (!parsed)
        return exr_fail(reason, err);
    return image_check_size(1LL + window.max_x - window.min_x, 1LL + window.max_y - window.min_y, err);
}

status image_decode_exr(const uint8_t *bytes, size_t size, float_image *image, error *err)
{
    TRY(exr_check_size(bytes, size, err));
    int width = 0;
    int height = 0;
    float *pixels = NULL;
    const char *reason = NULL;
    if (LoadEXRFromMemory(&pixels, &width, &height, bytes, size, &reason) != TINYEXR_SUCCESS)
        return exr_fail(reason, err);
    *image = (float_image){(uint32_t)width, (uint32_t)height, pixels};
    return STATUS_OK;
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

static status image_decode_common(const uint8_t *bytes, int size, scene_image *image, error *err)
{
    int width = 0;
    int height = 0;
    if (!stbi_info_from_memory(bytes, size, &width, &height, &(int){0}))
        return error_set(err, STATUS_INVALID,
                         "not a PNG, JPEG, HDR or EXR image; convert it to one of those");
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
    static const uint8_t exr_magic[] = {0x76, 0x2F, 0x31, 0x01};
    if (size > INT_MAX)
        return error_set(err, STATUS_LIMIT, "the image file is larger than 2 GiB; resize it");
    if (size < sizeof exr_magic || memcmp(bytes, exr_magic, sizeof exr_magic) != 0)
        return image_decode_common(bytes, (int)size, image, err);
    float_image decoded;
    if (image_decode_exr(bytes, size, &decoded, err) != STATUS_OK)
        return error_wrap(err, "save it as one RGB layer, with ZIP, PIZ or no compression");
    image_set_linear(image, decoded);
    return STATUS_OK;
}

size_t image_pixel_count(const uint8_t *bytes, size_t size)
{
    int width = 0;
    int height = 0;
    bool is_sound = stbi_info_from_memory(bytes, (int)MIN(size, INT_MAX), &width, &height, &(int){0}) &&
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

void image_encode_png(const uint8_t *pixels, uint32_t width, uint32_t height, int channels, byte_array *bytes)
{
    stbi_write_png_to_func(encoded_append, bytes, (int)width, (int)height, channels, pixels, 0);
}

void image_encode_hdr(const float_image *image, byte_array *bytes)
{
    stbi_write_hdr_to_func(encoded_append, bytes, (int)image->width, (int)image->height, IMAGE_CHANNELS,
                           image->pixels);
}

status image_encode_exr(const float_image *image, const char *names, byte_array *bytes, error *err)
{
    static const char order[] = "RGBA";
    int channel_count = (int)strlen(names);
    size_t count = (size_t)image->width * image->height;
    float *storage = NEW(float, count *(size_t)channel_count);
    unsigned char *planes[IMAGE_CHANNELS];
    EXRChannelInfo channels[IMAGE_CHANNELS] = {0};
    float largest = 0;
    for (int plane = 0; plane < channel_count; plane++) {
        char name = names[channel_count - 1 - plane]; /* the format sorts channels by name */
        ptrdiff_t channel = strchr(order, name) - order;
        float *values = storage + count * (size_t)plane;
        for (size_t pixel = 0; pixel < count; pixel++) {
            values[pixel] = image->pixels[pixel * IMAGE_CHANNELS + (size_t)channel];
            largest = MAX(largest, fabsf(values[pixel]));
        }
        channels[plane].name[0] = name;
        planes[plane] = (unsigned char *)values;
    }

    int given[IMAGE_CHANNELS];
    int stored[IMAGE_CHANNELS];
    for (int plane = 0; plane < channel_count; plane++) {
        given[plane] = TINYEXR_PIXELTYPE_FLOAT;
        stored[plane] = largest > HALF_LARGEST ? TINYEXR_PIXELTYPE_FLOAT : TINYEXR_PIXELTYPE_HALF;
    }
    EXRHeader header = {.channels = channels,
                        .num_channels = channel_count,
                        .pixel_types = given,
                        .requested_pixel_types = stored,
                        .compression_type = TINYEXR_COMPRESSIONTYPE_PIZ}; /* thrice as fast as ZIP */
    EXRImage exr = {.images = planes,
                    .num_channels = channel_count,
                    .width = (int)image->width,
                    .height = (int)image->height};
    unsigned char *encoded = NULL;
    const char *reason = NULL;
    size_t size = SaveEXRImageToMemory(&exr, &header, &encoded, &reason);
    free(storage);
    if (size == 0)
        return exr_fail(reason, err);
    byte_array_append(bytes, encoded, size);
    free(encoded);
    return STATUS_OK;
}
