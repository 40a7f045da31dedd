/* Keeps track of the lights that light nothing because they are shut in. kernels/scene/confinement.cl
 * describes the test. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/scene/device_scene.h"

typedef struct confined_light {
    content_hash beam; /* as it was tested; zero if the light needs no test */
    uint32_t shell;    /* the instance that shuts it in, or NONE */
    uint32_t rounds_left;
    /* The verdict on a lamp stands until the geometry within this box changes, or the extent of the scene. */
    box reached;
    float extent;
} confined_light;

typedef struct confinement {
    dispatcher *dispatch;
    const device_scene *scene;
    ARRAY(confined_light) lights; /* by slot */
    uint32_t dome;                /* the instance that could shut a sun out, or NONE */
    uint32_t largest;             /* the instance that casts and has the largest bounds, or NONE */
} confinement;

void confinement_free(confinement *tracker);
/* Lists the lights that have changed, and those whose test the changed geometry may affect. */
void confinement_follow(confinement *tracker, const scene_change *change);

/* This stage runs one batch for the lights of a style, and returns whether it is done. */
bool confinement_test(confinement *tracker, const source_set *sources);
