/* What makes an item, and a scene, sound. Messages leave it to the caller to name the item. */
#pragma once

#include "scene/scene.h"

/* Checks an item by itself, and derives its derived fields. */
status rules_finish_item(scene_item *item, error *err);

/* Checks that all that the item names is in the scene. `before` is the previous version: what is missing now
 * but was there is reported as still in use. */
status rules_check_references(const scene_item *item, const scene *next, const scene *before, error *err);

/* Checks the limits on the scene as a whole, for the kinds that changed. */
status rules_check_totals(const scene *next, const scene *before, error *err);

/* Turns an object's matrix into the nearest translation, rotation and scale. */
void object_drop_matrix(scene_object *object);

/* True for a sun with neither direction nor rotation, which shines towards the origin. */
bool light_is_aimed_by_position(const scene_light *light);
/* Unlike `frame`, this holds for a light that is still being edited. */
affine light_frame(const scene_light *light);
