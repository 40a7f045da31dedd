/* Turns each type of light into the record that the kernels read. */
#pragma once

#include "bake/dispatch/allocator.h"
#include "bake/scene/source_set.h"

typedef struct resident_light {
    bool is_on;
    uint32_t style;
    light_record record;
    float strength;    /* its most candela */
    content_hash beam; /* a hash of where its light goes, whatever its colour and strength */
    blob *profile;
    float profile_peak;
    range candelas;
} resident_light;

/* Brings all of `light` up to date, apart from its near radius and its channel. `given` may be NULL. */
void resident_light_update(resident_light *light, const device_scene *resident, const scene_light *given);

static inline bool resident_light_is_lamp(const resident_light *light)
{
    return light->is_on && light->record.kind != LIGHT_KIND_SUN;
}

/* In metres from a lamp's centre: how far its body extends, and how far its light does. */
float light_size(const light_record *light);
float light_reach(const light_record *light);
