/* Gives a primitive the light-map UVs of one piece. They belong to corners, so some vertices are copied. */
#pragma once

#include "atlas/layout.h"
#include "formats/gltf/document.h"

/* Takes TEXCOORD_1 to texels from the top left corner of a piece. */
typedef struct uv_mapping {
    float scale[2], offset[2];
} uv_mapping;

/* A primitive's vertices, with a copy of one for each further UV that its corners have. */
typedef struct vertex_split {
    index_array sources; /* for each new vertex, the old one */
    ARRAY(vec2) uvs;
    index_array indices;
    bool has_copies;
} vertex_split;

/* Splits the triangles that lie in `piece`. `first` is the number of the primitive's first triangle. */
vertex_split gltf_vertices_split(const index_array *corners, size_t vertex_count, const layout_unwrap *unwrap,
                                 size_t first, uint32_t piece);
void gltf_vertex_split_free(vertex_split *split);

/* Replaces the primitive's arrays by those of the split. */
status gltf_primitive_rebuild(gltf_document *document, json_t *primitive, const vertex_split *split,
                              error *err);
