/* The life of a resident scene: how it comes, changes and goes. */
#pragma once

#include "daemon/requests/service.h"

/* NULL if there is none of this name. */
open_scene *open_scene_find(const service *state, const char *name);
status open_scene_create(service *state, const char *name, open_scene **opened, error *err);
/* One that the store holds. Takes over the receipts. No limit applies, so that a lowered one loses nothing.
 */
void open_scene_recall(service *state, scene_record *record);
/* Bakes a scene that was held back after crashes. Does nothing to any other. */
void open_scene_release_hold(service *state, open_scene *subject);

/* These two are the effects of changes; see changes.h. */
void open_scene_update(service *state, open_scene *subject, const scene *content, bool paused);
void open_scene_close(service *state, open_scene *subject);
