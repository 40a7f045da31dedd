/* Builds the light trees, in which the kernels choose one of many lamps or emitting triangles. */
#pragma once

#include "bake/dispatch/allocator.h"

typedef struct light_source_bound {
    vec3 centre;
    float radius, power;
    float reach, near_radius, near_reach;
    vec3 axis;
    float cone; /* LIGHT_ALL_AROUND, or the least cosine to the axis that light leaves at */
    word id;
} light_source_bound;

#define LIGHT_ALL_AROUND (-2.0F)
/* This cone is a hemisphere, and enough more to cover rounding. */
#define LIGHT_ONE_SIDED (-1e-3F)

typedef ARRAY(light_source_bound) source_array;

/* Writes a tree over the sources to the start of a buffer. Unless `lanes` is NULL, it gets the place of each
 * source's leaf. */
void light_tree_send(workspace *space, buffer_name buffer, const source_array *sources, word *lanes);
