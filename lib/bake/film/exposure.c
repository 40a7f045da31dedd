#include "bake/film/exposure.h"

#include "scene/result.h"

/* White is this percentile of the lit texels' luminance, as the light model defines it. */
#define WHITE_PERCENTILE 0.9
/* Every texel of up to this many blocks is metered. With more, only some texels of each are, down to one in
 * LONGEST_STRIDE. */
#define FULLY_METERED_BLOCKS 256
#define LONGEST_STRIDE 8U
/* A measured white is rounded down to this many steps an octave before the discard threshold is taken from
 * it. Most edits then leave the threshold as it was, and with it every tile. */
#define THRESHOLD_STEPS 8

/* The noise floor is this fraction of the typical irradiance, so that black crannies cost little. It is
 * rounded to a power of two, since a lower one costs samples. */
#define NOISE_FLOOR_FRACTION 0.05
/* As a fraction of that floor: a room as dim as this, beside a sunlit yard, is still judged by its own light.
 */
#define DIMMEST_ROOM 1e-4F
/* As a fraction of a style's floor: a change in dimmer light than this is too dark to see. */
#define NEGLIGIBLE_STYLED 0.01F

float exposure_white(const exposure *meter)
{
    return meter->scene->settings->white > 0 ? meter->scene->settings->white : meter->measured_white;
}

float exposure_discard_threshold(const exposure *meter)
{
    const scene_settings *settings = meter->scene->settings;
    if (settings->white > 0 || meter->measured_white == 0)
        return settings->style_threshold * settings->white;
    return settings->style_threshold *
           exp2f(floorf(log2f(meter->measured_white) * THRESHOLD_STEPS) / THRESHOLD_STEPS);
}

/* The noise of a dim style need be no smaller than half the light that a tile may discard anyway. */
void exposure_apply(const exposure *meter, film_array films)
{
    float least = DIMMEST_ROOM * meter->noise_floor,
          styled = exposure_discard_threshold(meter) / DEFAULT_NOISE / 2;
    film_set_floors(films.items[0], meter->noise_floor, least, least);
    for (size_t i = 1; i < films.count; i++)
        film_set_floors(films.items[i], MAX(meter->noise_floor, styled), MAX(least, styled),
                        MAX(least, NEGLIGIBLE_STYLED * styled));
}

/* Returns the luminance of all styles together, at those of the metered texels that have any. */
static float_array lit_texels_read(const exposure *meter, film_array films, size_t *metered_count)
{
    const index_array *blocks = &meter->scene->instances.metered;
    workspace *shared = meter->scene->memory->space;
    word stride = 1;
    while (stride < LONGEST_STRIDE && blocks->count > (size_t)stride * FULLY_METERED_BLOCKS)
        stride *= 2;
    float_array lit = {0};
    ARRAY_RESIZE(lit, blocks->count * LANES / stride);
    workspace_zero(shared, BUFFER_METERED_LIGHT, 0, lit.count);
    for (size_t i = 0; i < films.count; i++) {
        batch *work = batch_begin(meter->dispatch, film_workspace(films.items[i]), KERNEL_METER_TEXELS);
        for (word number = 0; number < blocks->count; number++)
            BATCH_ADD(work, 1, metering_job, .block = blocks->items[number],
                      .first_total = number * LANES / stride, .stride = stride);
        if (i + 1 == films.count)
            batch_fetch(work, BUFFER_METERED_LIGHT, lit.count, lit.items);
        batch_run(work);
    }

    size_t count = 0, texels = 0;
    for (size_t i = 0; i < lit.count; i++)
        if (lit.items[i] > 0 && lit.items[i] <= LARGEST_SAMPLE)
            lit.items[count++] = lit.items[i];
    lit.count = count;
    for (size_t i = 0; i < blocks->count; i++)
        texels += device_scene_block(meter->scene, blocks->items[i])->texel_count;
    *metered_count = MAX(texels / stride, count);
    return lit;
}

void exposure_measure(exposure *meter, film_array films)
{
    size_t metered_count;
    float_array lit = lit_texels_read(meter, films, &metered_count);
    meter->measured_white = meter->noise_floor = 0;
    meter->is_outdated = false;
    if (lit.count) {
        meter->measured_white =
            floats_select(lit.items, lit.count, (size_t)ceil(WHITE_PERCENTILE * (double)lit.count) - 1);
        /* The typical irradiance is the square of the mean of the roots, which neither a sunlit yard nor a
         * black cellar can sway much. */
        double roots = 0;
        for (size_t i = 0; i < lit.count; i++)
            roots += sqrtf(lit.items[i]);
        roots /= (double)metered_count;
        meter->noise_floor = (float)exp2(round(log2(NOISE_FLOOR_FRACTION * roots * roots)));
    }
    ARRAY_FREE(lit);
}
