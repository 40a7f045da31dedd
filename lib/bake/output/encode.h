/* Turns the tiles that have changed into half floats, in every layer that they keep. */
#pragma once

#include "bake/film/film.h"
#include "bake/output/tiles.h"

/* This stage adds one batch of them to the table's `encoded` tiles, and returns whether it is done. The
 * threshold is the summed irradiance, in lux, of the styles that a texel may do without. */
bool encode_tiles(tile_table *table, dispatcher *dispatch, film_array films, float discard_threshold);
