/* A mesh's triangles as the kernels read them. */
#pragma once

#include "atlas/layout.h"
#include "kernels/scene/records.h"

/* The triangles are scaled as the unwrap says, around the centre of the mesh's bounds. `first_blocks` has the
 * first block of each piece of the atlas. */
triangle_record *triangles_make(const scene_mesh *mesh, const layout_unwrap *unwrap,
                                const uint32_t *first_blocks);
/* Sets `is_solid`, and touches no other field. */
void triangles_mark_solids(triangle_record *triangles, const scene_mesh *mesh);
/* Makes twins of the backs, which follow the first `front_count` triangles, and their fronts. */
void triangles_pair(triangle_record *triangles, uint32_t front_count, const blob *backs);
attribute_record *triangles_attributes(const scene_mesh *mesh);
