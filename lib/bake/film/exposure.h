/* How bright the scene is. Two figures follow from that: white, which decides how dim a style may be
 * discarded, and the noise floor, below which noise and change cease to matter. Both are measured from the
 * scene as it is, after every edit. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/film/film.h"

/* The relative noise at which a block stops, unless the settings give another. */
#define DEFAULT_NOISE 0.02F

typedef struct exposure {
    dispatcher *dispatch;
    const device_scene *scene;
    float measured_white; /* lux; 0 while there is no light */
    float noise_floor;    /* lux, in the static style */
    bool is_outdated;     /* a source or an object has changed since they were measured */
} exposure;

/* In lux: as it is set, or else as it was measured. */
float exposure_white(const exposure *meter);
/* In lux: the summed irradiance of the styles that a texel may do without. */
float exposure_discard_threshold(const exposure *meter);

/* Measures white and the noise floor from the preview of every style. */
void exposure_measure(exposure *meter, film_array films);
/* Gives each film its noise floors. */
void exposure_apply(const exposure *meter, film_array films);
