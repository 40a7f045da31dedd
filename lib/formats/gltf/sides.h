/* An engine reads one light map for both sides of a triangle, so an export gives each back that has texels a
 * triangle of its own, and both a single-sided copy of their material. An import undoes that. */
#pragma once

#include "formats/gltf/vertex_split.h"

/* "back", on a primitive of backs and on a node that has nothing else. */
#define SIDE_EXTRA "extras/lumel_side"
/* On a primitive that was split off the one before it: how many triangles to take from each in turn, from
 * that one first, to make them whole again. */
#define RUNS_EXTRA "extras/lumel_runs"
/* True on a single-sided copy of a material. */
#define ONE_SIDE_EXTRA "extras/lumel_one_side"

/* One piece of an unwrap, and the mesh that is being written for it. */
typedef struct sided_piece {
    const scene_mesh *mesh;
    const layout_unwrap *unwrap;
    uint32_t piece;
    uv_mapping mapping;
    const json_t *original; /* the glTF mesh with all the fronts */
    json_t *written;        /* the one with the fronts of this piece, which is changed */
} sided_piece;

status gltf_backs_write(gltf_document *document, const sided_piece *job, error *err);
/* Takes out of a document what gltf_backs_write() has put in. */
status gltf_backs_remove(gltf_document *document, error *err);

/* Returns a new, single-sided copy of a material. */
json_t *gltf_material_one_side(const json_t *material);
/* Returns a new array of all that name a material for a primitive: itself, and its variants. */
json_t *gltf_material_users(json_t *primitive);
