#include "bake/film/exposure.h"

#include "scene/result.h"

#include <string.h>

/* White is this percentile of the lit texels' luminance, as the light model defines it. */
#define WHITE_PERCENTILE 0.9
/* A positive float is ranked by this many upper bits first, and then by the rest. */
#define RANK_BITS 16

/* The noise floor is this fraction of the typical irradiance, so that black corners cost little. */
#define NOISE_FLOOR_FRACTION 0.05
/* It is a power of two, and is kept until it is out by this factor, since lowering it costs samples. */
#define NOISE_FLOOR_SLACK 3.0F

float exposure_white(const exposure *meter)
{
    return meter->scene->settings->white > 0 ? meter->scene->settings->white : meter->measured_white;
}

float exposure_discard_threshold(const exposure *meter)
{
    return meter->scene->settings->style_threshold * exposure_white(meter);
}

/* The noise of a dim style need be no smaller than half the light that a tile may discard anyway. */
void exposure_apply(const exposure *meter, film_array films)
{
    float styled = MAX(meter->noise_floor, exposure_discard_threshold(meter) / DEFAULT_NOISE / 2);
    for (size_t i = 0; i < films.count; i++)
        film_set_noise_floor(films.items[i],
                             film_style(films.items[i]) == LAYER_STATIC ? meter->noise_floor : styled);
}

void exposure_end_preview(exposure *meter)
{
    meter->settled_threshold = exposure_discard_threshold(meter);
}

static size_t texel_count(const exposure *meter)
{
    return (size_t)device_scene_block_count(meter->scene) * LANES;
}

void exposure_begin_white(exposure *meter)
{
    meter->is_measuring_white = true;
    workspace_zero(meter->scene->memory->space, BUFFER_WHITE_TOTALS, 0, texel_count(meter));
}

/* Returns a percentile of the floats above 0, which are given as their bits; or 0 if there is none. */
static float percentile_of(const uint32_t *values, size_t count, double share)
{
    uint32_t found = 0, mask = 0;
    size_t *counts = NEW(size_t, 1 << RANK_BITS), rank = 0;
    for (size_t i = 0; i < count; i++)
        rank += values[i] != 0;
    rank = (size_t)ceil(share * (double)rank);
    for (int shift = RANK_BITS; shift >= 0 && rank; shift -= RANK_BITS) {
        memset(counts, 0, sizeof *counts << RANK_BITS);
        for (size_t i = 0; i < count; i++)
            counts[values[i] >> shift & UINT16_MAX] += values[i] && (values[i] & mask) == found;
        uint32_t digit = 0;
        for (; rank > counts[digit]; digit++)
            rank -= counts[digit];
        found |= digit << shift, mask |= (uint32_t)UINT16_MAX << shift;
    }
    free(counts);
    float value;
    memcpy(&value, &found, sizeof value);
    return value;
}

void exposure_end_white(exposure *meter, film_array films)
{
    if (!meter->is_measuring_white)
        return;
    uint32_t *totals = NEW(uint32_t, texel_count(meter));
    workspace_read(meter->scene->memory->space, BUFFER_WHITE_TOTALS, 0, texel_count(meter), totals);
    meter->measured_white = percentile_of(totals, texel_count(meter), WHITE_PERCENTILE);
    free(totals);
    meter->is_measuring_white = false;
    exposure_apply(meter, films);
}

/* This is the square of the mean of the roots, which neither a sunlit yard nor a black cellar can sway much.
 */
static double typical_brightness(const device_scene *resident, film_array films)
{
    double roots = 0, count = 0;
    for (uint32_t number = 0, block; (block = instances_metered_block(&resident->instances, number)) != NONE;
         number++) {
        float brightness = 0;
        for (size_t i = 0; i < films.count; i++)
            brightness += film_block_at(films.items[i], block)->brightness;
        uint32_t texels = device_scene_block(resident, block)->texel_count;
        roots += sqrtf(brightness) * (float)texels;
        count += texels;
    }
    return count > 0 ? roots * roots / (count * count) : 0;
}

void exposure_find_noise_floor(exposure *meter, film_array films)
{
    float before = meter->noise_floor,
          wanted = (float)(NOISE_FLOOR_FRACTION * typical_brightness(meter->scene, films));
    if (wanted <= before * NOISE_FLOOR_SLACK && before <= wanted * NOISE_FLOOR_SLACK)
        return;
    meter->noise_floor = wanted > 0 ? exp2f(roundf(log2f(wanted))) : 0;
    exposure_apply(meter, films);
}
