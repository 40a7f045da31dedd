/* Chooses how much light a lamp must be able to give a texel to count as near to it. */
#pragma once

#include "bake/scene/instances.h"
#include "bake/scene/light_records.h"

/* Returns lux, or 0 if every lamp is near everywhere. The result depends on the lights and instances as they
 * are, and not on their order or on earlier edits. A new threshold relights every texel, so it is a power of
 * two, which few edits change. */
float near_threshold_choose(const resident_light *lights, size_t light_count,
                            const instance_table *instances);

/* Lists the blocks at which the lamps are counted. No move changes them. */
void near_threshold_pick_blocks(const instance_table *instances, index_array *blocks);
