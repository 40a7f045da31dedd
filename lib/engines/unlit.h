/* A .glb file for any viewer: the scene as `lumel render` shades it, in the textures of unlit materials. */
#pragma once

#include "formats/bake_folder/baked.h"

typedef struct unlit_options {
    float white;     /* the irradiance shown as white; 0: the bake's */
    uint32_t detail; /* pixels along a texel's side; 0: chosen from the materials */
} unlit_options;

/* Appends the file, and fills in the options that were 0. `baked` comes from bake_folder_read(), so that the
 * light-map UVs are the vertices' own. */
status unlit_encode(const baked_scene *baked, unlit_options *options, byte_array *glb, error *err);
