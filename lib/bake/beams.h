/* One light as the kernels read it. */
#pragma once

#include "bake/lights.h"

/* Brings all of a resident light up to date but its near radius and its channel. `light` may be NULL. */
void beam_update(level *world, const scene_light *light, resident_light *resident);

/* From a lamp's middle: how far its body extends, and how far its light does. */
float beam_size(const light_record *light);
float beam_reach(const light_record *light);
