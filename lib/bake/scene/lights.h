/* The scene's suns and lamps on the device, and which of them an edit changed. */
#pragma once

#include "bake/scene/light_records.h"

typedef struct light_table {
    ARRAY(resident_light) slots;
    ARRAY(int8_t) channels;  /* by slot: its channel of the shadow mask, or -1; empty without that output */
    uint32_t unmasked_count; /* the lights for which no channel was free */
    float near_threshold;    /* lux: a lamp is near wherever it could give more than this */
} light_table;

void lights_update(light_table *table, const device_scene *resident, source_set_array styles);
/* Whether objects have moved so that other lamps count as near, which calls for lights_update(). */
bool lights_need_new_threshold(const light_table *table, const device_scene *resident);
void lights_free(light_table *table);
