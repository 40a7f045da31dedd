/* The lights, emitters and environment that shine in one style. */
#pragma once

#include "device/workspace.h"
#include "scene/scene.h"

typedef struct device_scene device_scene;

/* What one instance emits in a style. */
typedef struct emitting_instance {
    uint32_t slot;
    box bounds;
    vec3 towards[2];    /* candela, as the mean of the channels: along each axis, and against it */
    content_hash state; /* of all that its light depends on */
} emitting_instance;

typedef ARRAY(emitting_instance) emitting_array;

typedef struct source_set {
    workspace *space; /* of the style's layer */
    source_constants constants, sent;
    bool is_sent;
    ARRAY(light_record) lights; /* as on the device: the suns, the lamps, and then the edited lights */
    emitting_array emitters;    /* in the order of their slots */

    /* What the version that is being previewed has changed. */
    bool is_new;           /* the style has just come into use */
    bool emission_changed; /* of its emitters, or of the environment */
    bool environment_changed;
    bool lamps_changed;             /* more lights than can be listed as edited */
    emitting_array edited_emitters; /* both as they were and as they are */
} source_set;

typedef ARRAY(source_set *) source_set_array;

/* Marks, by number, the static style and those of a scene's lights and emitting materials. */
void source_set_mark_styles(const scene *snapshot, byte_array *is_used);

source_set source_set_make(workspace *layer, uint32_t style);
void source_set_free(source_set *sources);
/* Sends the constants, if they have changed. */
void source_set_send(source_set *sources);
bool source_set_has_changed(const source_set *sources);
void source_set_end_edit(source_set *sources);
