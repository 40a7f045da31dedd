/* Turns the tiles that have changed into half floats, in every layer that they keep. */
#pragma once

#include "bake/edit.h"

/* The stage that adds them to the level's `encoded` tiles. Yields whether it is done. */
bool encode_tiles(level *world);
