/* The backs of double-sided triangles, as triangles of their own. A back has its front's corners in the order
 * 0, 2, 1. A list of backs is a blob of triangle numbers, as uint32_t in rising order; NULL has none. */
#pragma once

#include "scene/items.h"

/* The sine of 10 degrees. A normal that is no further than this from its triangle's plane lies in it. */
#define IN_PLANE_SINE 0.1736F

static inline uint32_t backs_count(const blob *backs)
{
    return backs ? (uint32_t)(backs->size / sizeof(uint32_t)) : 0;
}

static inline uint32_t backs_front(const blob *backs, size_t back)
{
    return ((const uint32_t *)backs->data)[back];
}

/* The corner of the mesh that one of the backs' corners repeats. */
static inline size_t backs_corner(const blob *backs, size_t corner)
{
    return 3 * (size_t)backs_front(backs, corner / 3) + (3 - corner % 3) % 3;
}

/* Whether the list is in order, and names only triangles below `triangle_count`. */
bool backs_are_valid(const blob *backs, uint32_t triangle_count);

/* Whether all three normals lie in the triangle's plane, as on a card of grass that is shaded like the ground
 * under it. Such a triangle's back has the same normals, where any other has them reversed. */
bool triangle_is_card(const vec3 corners[3], const vec3 normals[3]);
bool mesh_triangle_is_card(const scene_mesh *mesh, size_t triangle);

/* Returns the material slot of each triangle. The caller frees them. */
uint32_t *mesh_slots(const scene_mesh *mesh);

/* Both return a reference to a mesh that is in no scene, and has the bounds of `mesh`. The first has the
 * mesh's triangles and then the backs, and the second only the backs. */
scene_mesh *mesh_with_backs(const scene_mesh *mesh, const blob *backs);
scene_mesh *mesh_of_backs(const scene_mesh *mesh, const blob *backs);
