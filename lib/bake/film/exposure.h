/* Measures how bright the scene is. Two figures follow from that: white, which decides how dim a style may be
 * discarded, and the noise floor, below which noise and change cease to matter. */
#pragma once

#include "bake/film/film.h"

/* The relative noise at which a block stops, unless the settings give another. */
#define DEFAULT_NOISE 0.02F

typedef struct exposure {
    const device_scene *scene;
    float measured_white; /* lux; 0 until there has been light */
    float noise_floor;    /* lux, in the static style */
    bool is_measuring_white;
    float settled_threshold; /* the discard threshold at the end of the last preview */
} exposure;

/* In lux: as it is set, or else as it was measured. */
float exposure_white(const exposure *meter);
/* In lux: the summed irradiance of the styles that a texel may do without. */
float exposure_discard_threshold(const exposure *meter);

/* Gives each film its noise floor. */
void exposure_apply(const exposure *meter, film_array films);
void exposure_end_preview(exposure *meter);

/* Between these two, every block of every style must be previewed, and must add its light to the totals. */
void exposure_begin_white(exposure *meter);
void exposure_end_white(exposure *meter, film_array films);

/* Measures the noise floor from the previews. */
void exposure_find_noise_floor(exposure *meter, film_array films);
