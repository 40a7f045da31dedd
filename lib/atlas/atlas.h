/* Keeps a scene laid out as it is edited: unwraps what is new, and leaves every other rectangle where it is.
 */
#pragma once

#include "atlas/layout.h"
#include "scene/scene.h"

typedef struct atlas atlas;

atlas *atlas_create(void);
void atlas_destroy(atlas *packer);

/* Yields a reference to the layout of `snapshot`: the same pointer as last time if nothing in it changed, as
 * after a move. The same scenes in the same order give the same bytes. After a failure, which names the
 * object and the remedy, the atlas is as it was. */
status atlas_update(atlas *packer, const scene *snapshot, layout **result, error *err);
