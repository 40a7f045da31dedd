/* The limits that the daemon's options set on a scene, within those of the scene format. */
#pragma once

#include "daemon/requests/service.h"

/* Checks the version that an edit would make of `before`, which is NULL for a new scene. A scene that is
 * already past a limit, because the limit was lowered, may stay as it is or shrink. */
status quotas_check_scene(service *state, const scene *next, const scene *before, error *err);
