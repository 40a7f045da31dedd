/* UVs that came with a mesh: whether light can be stored in them, and how to lay them on texels. */
#pragma once

#include "atlas/flat.h"
#include "atlas/layout.h"
#include "atlas/surface.h"

/* Texel = UV * scale + offset. */
typedef struct uv_mapping {
    flat_point scale, offset;
} uv_mapping;

typedef struct uv_survey {
    const char *fault; /* why they are unusable, as in "... overlaps itself"; or NULL, and the rest is set */
    flat_bounds bounds;
    double area;
    flat_point scale; /* the texels in one unit of U and of V that give the surface its density */
} uv_survey;

/* There is one of `uvs` for each vertex of the surface's mesh. */
uv_survey given_uvs_survey(const surface *shape, const vec2 *uvs);
/* The area of all triangles in UV space, counting overlaps twice. */
double given_uvs_area(const scene_mesh *mesh, const vec2 *uvs);
/* A new unwrap of one piece. */
layout_unwrap *given_uvs_map(const scene_mesh *mesh, const vec2 *uvs, uv_mapping mapping, layout_size size);
/* Whether bilinear filtering on one island of a mapped unwrap reads texels that stand for another. */
bool given_uvs_crowded(const surface *shape, const layout_unwrap *unwrap);
