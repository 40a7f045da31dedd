/* What changed from one save of a scene file to the next. */
#pragma once

#include "scene/scene.h"

/* True if all that happened to the file is that objects and lights moved. The daemon's copy of it is then
 * still good, since an export writes their places back into it. */
bool saves_differ_only_in_places(const scene *earlier, const scene *later);
