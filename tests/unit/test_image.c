/* Image files, whole and cut short. */
#include "suite.h"

#include "formats/images/image.h"

#include <stb/stb_image_write.h>
#include <string.h>

enum {
    WIDTH = 12, /* wide enough for a Radiance file to hold runs */
    HEIGHT = 5,
    VALUES = WIDTH * HEIGHT * IMAGE_CHANNELS,
};

typedef enum file_kind {
    FILE_HDR,
    FILE_EXR,
    FILE_PNG,
    FILE_KIND_COUNT,
} file_kind;

static void bytes_append(void *bytes, void *data, int size)
{
    byte_array_append(bytes, data, (size_t)size);
}

/* Red is the column, green the row and blue 16. */
static byte_array file_of(file_kind kind)
{
    float floats[VALUES];
    uint8_t bytes[VALUES];
    for (int i = 0; i < VALUES; i++) {
        int pixel = i / IMAGE_CHANNELS;
        bytes[i] = (uint8_t[]){pixel % WIDTH, pixel / WIDTH, 16, 1}[i % IMAGE_CHANNELS];
        floats[i] = bytes[i];
    }
    byte_array file = {0};
    if (kind == FILE_HDR)
        stbi_write_hdr_to_func(bytes_append, &file, WIDTH, HEIGHT, IMAGE_CHANNELS, floats);
    else if (kind == FILE_EXR)
        image_encode_exr(&(float_image){WIDTH, HEIGHT, floats}, "RGB", &file, &(error){0});
    else
        image_encode_png(bytes, WIDTH, HEIGHT, IMAGE_CHANNELS, &file);
    return file;
}

static void expect_pattern(const scene_image *image)
{
    ck_assert(image->width == WIDTH && image->height == HEIGHT);
    for (size_t pixel = 0; pixel < (size_t)WIDTH * HEIGHT; pixel++) {
        const uint8_t *bytes = (const uint8_t *)image->pixels->data + pixel * IMAGE_CHANNELS;
        vec3 color = image->format == IMAGE_LINEAR ? ((const vec3 *)image->pixels->data)[pixel]
                                                   : vec3_make(bytes[0], bytes[1], bytes[2]);
        ldiv_t place = ldiv((long)pixel, WIDTH);
        ck_assert(vec3_equal(color, vec3_make((float)place.rem, (float)place.quot, 16)));
    }
}

START_TEST(an_image_comes_back_with_its_first_row_on_top)
{
    byte_array file = file_of(_i);
    scene_image *image = scene_item_create(SCENE_IMAGE, "");
    error err;
    ck_assert_msg(image_decode(file.items, file.count, image, &err) == STATUS_OK, "%s", err.message);
    ck_assert_int_eq(image->format, _i == FILE_PNG ? IMAGE_SRGB8 : IMAGE_LINEAR);
    expect_pattern(image);
    scene_item_release(image);
    ARRAY_FREE(file);
}
END_TEST

START_TEST(a_file_cut_short_is_refused_unless_all_its_pixels_are_there)
{
    byte_array file = file_of(_i);
    for (size_t size = 0; size < file.count; size++) {
        scene_image *image = scene_item_create(SCENE_IMAGE, "");
        error err;
        if (image_decode(file.items, size, image, &err) == STATUS_OK)
            expect_pattern(image);
        else
            ck_assert_msg(strstr(err.message, "save it") || strstr(err.message, "convert it"), "%s",
                          err.message);
        scene_item_release(image);
    }
    ARRAY_FREE(file);
}
END_TEST

START_TEST(a_large_png_comes_back_whole)
{
    const uint32_t width = 517, height = 601;
    const size_t channels = (size_t[]){1, 3, 4}[_i], count = (size_t)width * height;
    uint8_t *pixels = NEW(uint8_t, count * channels);
    for (uint32_t i = 0, state = 1; i < count * channels; i++, state = state * 1664525 + 1013904223)
        pixels[i] = (uint8_t)(i < count * channels / 2 ? state >> 24 : i / 7);
    byte_array file = {0};
    image_encode_png(pixels, width, height, (int)channels, &file);

    scene_image *image = scene_item_create(SCENE_IMAGE, "read");
    ck_assert_int_eq(image_decode(file.items, file.count, image, &(error){0}), STATUS_OK);
    ck_assert(image->width == width && image->height == height);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += memcmp((const uint8_t *)image->pixels->data + i * IMAGE_CHANNELS, pixels + i * channels,
                        channels) != 0;
    ck_assert_uint_eq(wrong, 0);
    scene_item_release(image);
    ARRAY_FREE(file);
    free(pixels);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("image");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, an_image_comes_back_with_its_first_row_on_top, 0, FILE_KIND_COUNT);
    tcase_add_loop_test(cases, a_file_cut_short_is_refused_unless_all_its_pixels_are_there, 0,
                        FILE_KIND_COUNT);
    tcase_add_loop_test(cases, a_large_png_comes_back_whole, 0, 3);
    Suite *suite = suite_create("image");
    suite_add_tcase(suite, cases);
    return suite;
}
