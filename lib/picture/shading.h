/* The colours of a picture. They are linear, with 1 for white. */
#pragma once

#include "formats/bake_folder/baked_styles.h"
#include "picture/picture_view.h"
#include "picture/surfaces.h"

typedef struct shader {
    const lit_scene *lit;
    picture_view view;
    float white;
    style_mix mix;               /* for emitters; the light is mixed already */
    float linear[UINT8_MAX + 1]; /* of each sRGB byte */
} shader;

/* What is the same all over a triangle. */
typedef struct shaded_triangle {
    const lit_object *object;
    uint32_t index;
    const scene_material *material;
    const scene_image *albedo_image, *emission_image; /* or NULL */
    vec3 emission;
    vec3 corners[3];
    vec3 cross;   /* the front's normal, times twice the area */
    bool is_back; /* it is seen from behind; whoever draws it says so */
} shaded_triangle;

shader shader_make(const lit_scene *lit, picture_view view);
shaded_triangle shader_prepare(const shader *paint, const lit_object *object, uint32_t index);

/* The share of the view that a place on a triangle blocks. */
float shade_opacity(const shader *paint, const shaded_triangle *triangle, vec3 weights);
vec3 shade_surface(const shader *paint, const shaded_triangle *triangle, vec3 weights);
vec3 shade_probe(const shader *paint, const bake_probe *probe, float intensity, vec3 normal);
vec3 shade_background(const shader *paint, vec3 direction);

static inline bool material_is_clear(const scene_material *material)
{
    return material->alpha_mode != ALPHA_OPAQUE || material->transmission > 0;
}
