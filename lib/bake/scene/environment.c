#include "bake/scene/environment.h"

#include "bake/scene/device_scene.h"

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

/* Writes the cumulative distribution of `values`, and returns their total. */
static double cdf_fill(const double *values, size_t count, float *cdf)
{
    double total = 0, running = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    for (size_t i = 0; i < count; i++) {
        running += values[i];
        cdf[i] = total > 0 ? (float)(running / total) : 1;
    }
    return total;
}

/* Sends the distribution of the rows, and then that of each row's pixels. Returns the integral of the image's
 * luminance over the sphere. */
static float cdf_send(const device_scene *resident, const scene_image *image)
{
    size_t width = image->width, height = image->height;
    float *cdf = NEW(float, height + width * height);
    double *rows = NEW(double, height), *pixels = NEW(double, width);
    for (size_t row = 0; row < height; row++) {
        for (size_t column = 0; column < width; column++)
            pixels[column] = pixel_luminance(image, row * width + column);
        double band = cos(PI * (double)row / (double)height) - cos(PI * (double)(row + 1) / (double)height);
        rows[row] = cdf_fill(pixels, width, cdf + height + row * width) * band * 2 * PI / (double)width;
    }
    double integral = cdf_fill(rows, height, cdf);
    workspace_write(resident->memory->space, BUFFER_ENVIRONMENT_CDF, 0, height + width * height, cdf);
    free(pixels);
    free(rows);
    free(cdf);
    return (float)integral;
}

void environment_update(environment_state *state, const device_scene *resident, source_set *sources)
{
    const scene_environment *environment = scene_environment_of(resident->snapshot);
    const scene_image *image = scene_find(resident->snapshot, SCENE_IMAGE, environment->image);
    texture_record texture = images_texture(resident->images, resident->snapshot, environment->image);
    content_hash pixels =
        images_hash(resident->snapshot, content_hash_of(&texture, sizeof texture), environment->image);
    if (!content_hash_equal(pixels, state->image))
        state->image = pixels, state->integral = image ? cdf_send(resident, image) : 0;

    environment_record record = {.color = image ? vec3_splat(0)
                                                : vec3_scale(environment->color, environment->intensity)};
    if (state->integral > 0) {
        float turn = environment->rotation / (2 * PI);
        record = (environment_record){vec3_splat(environment->intensity),
                                      texture.first_pixel,
                                      texture.width,
                                      texture.height,
                                      texture.flags,
                                      turn - floorf(turn),
                                      state->integral};
    }
    content_hash whole =
        images_hash(resident->snapshot, content_hash_of(&record, sizeof record), environment->image);
    sources->environment_changed |= !content_hash_equal(whole, state->whole);
    sources->emission_changed |= sources->environment_changed;
    state->whole = whole;
    sources->constants.environment = record;
}
