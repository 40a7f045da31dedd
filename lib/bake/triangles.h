/* A mesh's triangles as the kernels read them. */
#pragma once

#include "atlas/layout.h"
#include "kernels/records.h"

/* Scaled as the unwrap says, around the middle of the mesh's bounds. `first_blocks` is by piece. */
triangle_record *triangles_make(const scene_mesh *mesh, const layout_unwrap *unwrap,
                                const uint32_t *first_blocks);
paint_record *triangles_paint(const scene_mesh *mesh);
