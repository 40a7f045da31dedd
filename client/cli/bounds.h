/* Where a scene's objects are, in world space. */
#pragma once

#include "scene/scene.h"

/* Empty for an empty slot. */
box bounds_of_object(const scene *snapshot, uint32_t slot);
box bounds_of_scene(const scene *snapshot);
