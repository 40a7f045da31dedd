/* Finds an object's lower levels of detail without looking at every object. Versions share the index until
 * some object's `lod_of` changes. */
#pragma once

#include "base/array.h"
#include "scene/scene.h"

/* Gives a finished draft its own index, unless that of `before` still serves. */
void detail_index_update(scene *next, const scene *before);
/* Adds the slots of the objects whose `lod_of` is `id`, in rising order. */
void detail_index_find(const scene *snapshot, const char *id, index_array *slots);
