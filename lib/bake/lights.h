/* The scene's suns and lamps on the device, and which of them an edit changed. */
#pragma once

#include "bake/edit.h"
#include "bake/store.h"
#include "scene/items.h"

typedef struct resident_light {
    bool is_on;
    uint32_t style;
    light_record record;
    float strength;    /* its most candela */
    content_hash beam; /* of where its light goes, whatever its colour and strength */
    blob *profile;
    float profile_peak;
    range candelas;
} resident_light;

typedef struct light_table {
    ARRAY(resident_light) slots;
    ARRAY(int8_t) channels;  /* of the shadow mask, by slot; empty without that output */
    uint32_t unmasked_count; /* lights for which no channel was free */
    bool has_soft;
    float threshold; /* lux: a lamp is near where it can give more than this */
} light_table;

void lights_update(level *world);
void lights_free(light_table *lights);
