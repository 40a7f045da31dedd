/* A scene with its light, whether that came from a daemon or from a bake folder. */
#pragma once

#include "atlas/layout.h"
#include "formats/images/image.h"
#include "scene/result.h"
#include "scene/scene.h"

#define WHITE_PERCENTILE 0.9

typedef struct styled_probe {
    uint32_t style, index;
    float sh[PROBE_FLOATS];
} styled_probe;

typedef struct baked_grid {
    scene_grid *grid;
    bake_probe *probes;           /* style 0 */
    probe_visibility *visibility; /* NULL if the bake has none */
    ARRAY(styled_probe) styled;   /* those that are not zero, in order of style and index */
} baked_grid;

/* Zeroed, it is empty. It owns all that it points to. */
typedef struct baked_scene {
    scene *snapshot;
    layout *layout;           /* its objects are matched to the scene's by id */
    ARRAY(float_image) pages; /* LAYER_STATIC */
    ARRAY(baked_grid) grids;
    text_array styles;               /* their names, by number */
    ARRAY(bake_tile *) styled_tiles; /* those that were kept, in order of page, y, x and style */
    /* The setting; or with styles the baker's, by which it discarded tiles. 0: measured when it is needed. */
    float white;
} baked_scene;

void baked_scene_free(baked_scene *baked);
/* Leaves the probes to the plain blend. */
void baked_drop_visibility(baked_scene *baked);

/* Rounds without a call of the maths library, since whole pages pass through it. */
static inline texel_state baked_texel_state(const float *texel)
{
    return (texel_state)((int)(CLAMP(texel[3], 0, 1) * TEXEL_VALID * 2 + 1) / 2);
}

/* The irradiance shown as white: `white`, or else the 90th percentile of the lit texels' luminance. */
float baked_white(const baked_scene *baked);
/* The value that `share` of the positive luminances lie below, or 0. Reorders those, and drops the rest. */
float luminances_percentile(float_array *luminances, double share);
