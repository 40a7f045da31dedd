/* Writes PNG files through libpng. They name no colour space, since some hold data. */
#include "formats/images/image.h"

#include <limits.h>
#include <png.h>

/* Higher levels take several times as long, for a few percent. */
#define COMPRESSION_LEVEL 3

static void written_append(png_structp writer, png_bytep data, size_t size)
{
    byte_array_append(png_get_io_ptr(writer), data, size);
}

static void written_flush(png_structp writer)
{
    (void)writer;
}

void image_encode_png(const uint8_t *pixels, uint32_t width, uint32_t height, int channels, byte_array *bytes)
{
    static const int COLOR_TYPES[] = {
        [1] = PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
    png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(writer);
    if (!info)
        memory_exhausted();
    png_set_write_fn(writer, bytes, written_append, written_flush);
    png_set_filter(writer, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_level(writer, COMPRESSION_LEVEL);
    png_set_IHDR(writer, info, width, height, CHAR_BIT, COLOR_TYPES[channels], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_write_info(writer, info);
    for (size_t row = 0; row < height; row++)
        png_write_row(writer, pixels + row * width * (size_t)channels);
    png_write_end(writer, info);
    png_destroy_write_struct(&writer, &info);
}
