/* Narrows down where an edit can have changed the direct light, before any ray is traced. */
#pragma once

#include "bake/edit.h"

/* Whether any ray from a box towards a sun can meet `caster`. */
bool shadows_sun_passes(const light_record *sun, box from, box caster);

/* Adds the blocks that are near an edited light, or that see a near light past a changed box, and tells the
 * kernels which lights those are. */
void shadows_find_blocks(level *world, job_set *set);
