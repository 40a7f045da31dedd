/* Narrows down, with boxes and before any ray is traced, where an edit can have changed the direct light. */
#pragma once

#include "bake/scene/device_scene.h"

/* A light, and a changed box that can stand in its way. The box is empty if the light itself was edited. */
typedef struct shadow {
    const light_record *light;
    box caster;
} shadow;

typedef ARRAY(shadow) shadow_array;

/* Adds the shadows that the changed boxes cast where a light is near. */
void shadow_volumes_add(shadow_array *shadows, const light_record *light, const scene_change *change);
/* Whether any of the shadows can fall on a box. */
bool shadow_volumes_reach(const shadow_array *shadows, box bounds);

/* Whether any ray from a box towards a sun can hit `caster`. */
bool shadow_volumes_sun_passes(const light_record *sun, box from, box caster);

/* Queues the blocks that are near an edited light, or that see a near light past the edit. It lists those
 * lights in `reviewed_lights`, and returns how many they are. */
word shadow_volumes_find_blocks(const device_scene *resident, const source_set *sources, id_queue *blocks);
/* Whether any light of a style could add to the direct term within a box, if nothing were in the way. */
bool shadow_volumes_may_light(const source_set *sources, box bounds);
