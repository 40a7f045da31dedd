/* The environment on the device, with the running sums by which paths aim at its bright parts. */
#pragma once

#include "bake/edit.h"
#include "base/blob.h"

typedef struct sky_state {
    content_hash image, whole; /* of what the sums depend on, and of what the light does */
    float integral;
} sky_state;

void sky_update(level *world);
