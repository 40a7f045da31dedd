/* Opens, updates and closes the scenes that the daemon holds. */
#pragma once

#include "daemon/requests/service.h"

/* Yields NULL if no scene has this name. */
open_scene *open_scene_find(const service *state, const char *name);
status open_scene_create(service *state, const char *name, open_scene **opened, error *err);
/* Opens a scene from the store, and takes over its receipts. No limit applies, so that lowering one loses no
 * scene. */
void open_scene_recall(service *state, scene_record *record);
/* Bakes a scene that was held back after crashes. Does nothing to any other. */
void open_scene_release_hold(service *state, open_scene *subject);

/* These two put a change into effect; see changes.h. */
void open_scene_update(service *state, open_scene *subject, const scene *content, bool paused);
void open_scene_close(service *state, open_scene *subject);
