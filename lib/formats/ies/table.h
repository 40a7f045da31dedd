/* An IES file's measurements as they stand in it, and their resampling. Angles here are degrees. */
#pragma once

#include "base/array.h"
#include "scene/items.h"

/* Numbered as in the file. */
typedef enum ies_type {
    IES_TYPE_C = 1, /* vertical angles run from the axis, horizontal ones around it */
    IES_TYPE_B = 2, /* latitude and longitude about a sideways pole; the horizontal angle is the latitude */
    IES_TYPE_A = 3, /* the same about an upright pole; the vertical angle is the latitude */
} ies_type;

typedef struct ies_table {
    ies_type type;
    float_array vertical, horizontal; /* not empty, and never falling */
    float_array candela; /* a run of vertical angles for each horizontal one; all factors applied */
} ies_table;

/* Fails if the angles describe no distribution of the table's type. */
status ies_table_resample(const ies_table *table, light_profile *profile, error *err);
