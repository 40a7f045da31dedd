/* Casts rays at the triangles of one surface, on the host, to learn what hides what. It carries no light. */
#pragma once

#include "atlas/surface.h"

typedef struct sight_node {
    box bounds;
    uint32_t first; /* its first triangle in `order`, or else the first of its two children */
    uint32_t count; /* of its triangles; 0 if it has children */
} sight_node;

/* A binary BVH. */
typedef struct sight_tree {
    const surface *shape;
    ARRAY(sight_node) nodes; /* some are unused, and hold nothing */
    index_array order;
    float epsilon; /* faces that are nearer to each other than this coincide */
} sight_tree;

typedef struct sight_hit {
    uint32_t triangle; /* SURFACE_NONE for a miss */
    float distance;
    bool is_back;
} sight_hit;

/* Takes over the list of the triangles that block the view, and borrows the surface. */
sight_tree sight_tree_build(const surface *shape, index_array blockers);
void sight_tree_free(sight_tree *tree);

/* Returns the nearest hit within `reach` along a unit direction. A front hides a back that it coincides with.
 */
sight_hit sight_cast(const sight_tree *tree, vec3 origin, vec3 direction, float reach);
