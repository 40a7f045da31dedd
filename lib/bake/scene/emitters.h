/* Lists the triangles that emit light, so that next-event estimation can sample them. */
#pragma once

#include "bake/scene/source_set.h"

void emitters_update(device_scene *resident, source_set_array styles);
