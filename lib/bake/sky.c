#include "bake/sky.h"

#include "bake/level.h"

static double pixel_luminance(const scene_image *image, size_t index)
{
    vec3 color;
    for (size_t channel = 0; channel < 3; channel++)
        color.axis[channel] =
            image->format == IMAGE_LINEAR
                ? fmaxf(((const float *)image->pixels->data)[3 * index + channel], 0)
                : images_linear(((const uint8_t *)image->pixels->data)[4 * index + channel]);
    return vec3_luminance(color);
}

/* Writes the running sums of `values`, scaled to end at 1, and yields their total. */
static double sums_fill(const double *values, size_t count, float *sums)
{
    double total = 0, running = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    for (size_t i = 0; i < count; i++) {
        running += values[i];
        sums[i] = total > 0 ? (float)(running / total) : 1;
    }
    return total;
}

/* Yields the integral of the image's luminance over the sphere. */
static float sums_send(level *world, const scene_image *image)
{
    size_t width = image->width, height = image->height;
    float *sums = NEW(float, height + width * height);
    double *rows = NEW(double, height), *pixels = NEW(double, width);
    for (size_t row = 0; row < height; row++) {
        for (size_t column = 0; column < width; column++)
            pixels[column] = pixel_luminance(image, row * width + column);
        double band = cos(PI * (double)row / (double)height) - cos(PI * (double)(row + 1) / (double)height);
        rows[row] = sums_fill(pixels, width, sums + height + row * width) * band * 2 * PI / (double)width;
    }
    double integral = sums_fill(rows, height, sums);
    workspace_write(world->memory.space, BUFFER_SKY_SUMS, 0, height + width * height, sums);
    free(pixels);
    free(rows);
    free(sums);
    return (float)integral;
}

void sky_update(level *world)
{
    const scene_environment *environment = scene_environment_of(world->scene);
    const scene_image *image = scene_find(world->scene, SCENE_IMAGE, environment->image);
    texture_record texture = images_texture(world, environment->image);
    content_hash pixels = images_hash(world, content_hash_of(&texture, sizeof texture), environment->image);
    if (!content_hash_equal(pixels, world->sky.image))
        world->sky.image = pixels, world->sky.integral = image ? sums_send(world, image) : 0;

    sky_record record = {.color =
                             image ? vec3_splat(0) : vec3_scale(environment->color, environment->intensity)};
    if (world->sky.integral > 0) {
        float turn = environment->rotation / (2 * PI);
        record = (sky_record){vec3_splat(environment->intensity),
                              texture.first_pixel,
                              texture.width,
                              texture.height,
                              texture.flags,
                              turn - floorf(turn),
                              world->sky.integral};
    }
    content_hash whole = images_hash(world, content_hash_of(&record, sizeof record), environment->image);
    if (!content_hash_equal(whole, world->sky.whole))
        world->layers.items[LAYER_STATIC]->group_flags |= JOB_GLOW;
    world->sky.whole = whole;
    world->frame.sky = record;
}
