/* Encodes scene.glb on another thread while the light is still baking, since it needs only the layout. */
#pragma once

#include "atlas/layout.h"
#include "scene/scene.h"

typedef struct early_export early_export;

/* Retains the scene that the file is expected to hold. */
early_export *early_export_create(const scene *authored);
/* Accepts NULL. */
void early_export_destroy(early_export *ahead);

/* Begins with the first layout that has objects. It may be NULL. */
void early_export_offer(early_export *ahead, const layout *places);
/* Waits for the file, which it keeps. NULL if there is none for just this scene and this layout. */
const byte_array *early_export_finish(early_export *ahead, const scene *authored, const layout *places);
