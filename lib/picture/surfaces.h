/* The objects of a baked scene as pictures and the light meter see them, and the look-up of their light. */
#pragma once

#include "formats/bake_folder/baked.h"
#include "runtime/lumel_runtime.h"

typedef struct lit_object {
    const scene_object *object;
    const scene_mesh *mesh;      /* with the backs that have texels */
    const layout_object *placed; /* NULL if it has no light map */
    box bounds;
    bool is_mirrored;
} lit_object;

typedef struct lit_scene {
    const baked_scene *baked;
    ARRAY(lit_object) objects; /* without the lower levels of detail */
    ARRAY(lumel_probe_volume) grids;
    scene_material *default_material;
    box bounds;
} lit_scene;

/* A place on a triangle. */
typedef struct surface_point {
    const lit_object *object;
    uint32_t triangle;
    vec3 weights; /* of its three corners */
    bool is_back;
} surface_point;

/* `baked` must outlive the result. */
lit_scene lit_scene_make(const baked_scene *baked);
void lit_scene_free(lit_scene *lit);

/* In world space and in the mesh's order. Yields the front's normal, times twice the area. */
vec3 lit_triangle(const lit_object *object, uint32_t triangle, vec3 corners[3]);
const scene_material *lit_material(const lit_scene *lit, const lit_object *object, uint32_t triangle);
/* Whether a triangle is drawn from behind too: it is double-sided, and no twin stands for its back. */
bool lit_shows_back(const lit_object *object, uint32_t triangle, const scene_material *material);

/* Whether a triangle is lightmapped, which its object and its material decide. */
bool lit_has_texels(const lit_object *object, uint32_t triangle);
/* The page of a point on a lightmapped triangle, and its place there in texels. */
const float_image *lit_locate(const lit_scene *lit, surface_point point, vec2 *place);
/* The RGBA of the texel that holds a place, clamped to the page. */
const float *page_texel(const float_image *page, vec2 place);
/* Filtered bilinearly, as by an engine. An object without a light map reads the probes with its
 * shading normal, and is black if there are none. */
vec3 lit_irradiance(const lit_scene *lit, surface_point point);
