/* Decides in which blocks a style is bright enough to be sampled, and gives it slots in its film there. */
#pragma once

#include "bake/film/exposure.h"

/* Looks again at each block in which some style's peak has changed; or, with `all`, at every block. */
void style_slots_update(const exposure *meter, film_array films, bool all);
