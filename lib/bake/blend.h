/* The stages of one pass of the running average. Each yields whether it is done, and all but the last work on
 * the selected layer. */
#pragma once

#include "bake/edit.h"

typedef struct blender {
    uint32_t pass;        /* the number of the next one */
    uint32_t idle_passes; /* since the last edit */
} blender;

/* Has the next pass start from black. */
void blend_restart(level *world);

bool blend_direct(level *world);
bool blend_bounce(level *world);
bool blend_probes(level *world);
bool blend_show(level *world);
bool blend_count(level *world);

/* Of the passes that `final` asks for after an edit, the share that has run. */
float blend_fraction(const level *world);
