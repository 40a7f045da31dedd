/* A light meter: reads baked light at a place in the world. */
#pragma once

#include "formats/bake_folder/baked.h"

typedef struct meter_reading {
    vec3 irradiance;
    const char *id; /* of the object or the grid that was read; the scene's own */
    float distance; /* from the place to that object */
} meter_reading;

/* Reads the light map on the nearest surface that faces along the unit `normal`. Fails if none is close. */
status meter_read_surface(const baked_scene *baked, vec3 place, vec3 normal, meter_reading *reading,
                          error *err);
status meter_read_probes(const baked_scene *baked, vec3 place, vec3 normal, meter_reading *reading,
                         error *err);
