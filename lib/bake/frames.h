/* Tells the device which layer it works on, and what holds for all of that layer. */
#pragma once

#include "bake/edit.h"

/* Has the stages and the device work on this layer. */
void layer_select(level *world, layer *chosen);
/* After a change to the level's frame, or to the selected layer's part of it. */
void layer_send_frame(level *world);
/* The same for every layer. */
void level_send_frames(level *world);
