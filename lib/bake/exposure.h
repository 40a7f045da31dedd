/* The stages that measure how bright the scene is. Each yields whether it is done. */
#pragma once

#include "bake/edit.h"

/* These two stand around the preview of every style. They measure white, from the first preview that has
 * light. */
bool exposure_begin(level *world);
bool exposure_find_white(level *world);

/* Sets the irradiance below which noise and change cease to matter. */
bool exposure_find_darkness(level *world);
/* Whether a block is among those that it is measured from. */
bool exposure_reads_block(const level *world, uint32_t block);
