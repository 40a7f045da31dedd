/* The environment on the device, with the distribution by which paths sample its bright parts. */
#pragma once

#include "bake/scene/source_set.h"

typedef struct environment_state {
    content_hash image; /* a hash of what the distribution depends on */
    content_hash whole; /* a hash of what the light depends on */
    float integral;     /* of the image's luminance over the sphere */
} environment_state;

/* The environment shines in the static style, whose sources these are. */
void environment_update(environment_state *state, const device_scene *resident, source_set *sources);
