/* Pictures of baked light, drawn without a device. They show the light that was baked, and compute none. */
#pragma once

#include "formats/bake_folder/baked_styles.h"
#include "picture/picture_view.h"

#define PICTURE_SIDE_LIMIT 4096

/* Zeroed, it asks for the lit scene from a camera of the picture's own choice. */
typedef struct picture_options {
    picture_view view;
    uint32_t width, height; /* 0: the default */
    bool has_camera;
    vec3 eye, target; /* they must differ */
    float field;      /* of view from top to bottom, in radians; 0: the default */
    float white;      /* the irradiance to show as white; 0: the scene's */
    style_mix mix;    /* it changes neither the camera that is chosen nor the white */
} picture_options;

/* Appends a PNG file, and fills in the options that were left open. The same bake gives the same bytes. */
void picture_draw(const baked_scene *baked, picture_options *options, byte_array *png);
