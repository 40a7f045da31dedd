/* A mesh as the unwrapper sees it: scaled to texels, welded by position, and linked across the edges that a
 * chart may cross. An edge goes by the number of the corner that it starts at. */
#pragma once

#include "atlas/corners.h"
#include "base/array.h"
#include "scene/items.h"

#define SURFACE_NONE UINT32_MAX
/* Work on this many triangles repays handing it to another thread. */
#define TRIANGLES_PER_TASK 2048

typedef struct surface_face {
    vec3 normal; /* of unit length */
    float area;  /* 0 if the triangle is degenerate: such a one has no links */
    float width; /* its least height */
    float scale; /* its density over the surface's; its corners, area and width are scaled by it too */
    bool is_lit; /* it is to have texels on a page */
    bool hides;  /* nothing can be seen through it, or on its back */
} surface_face;

typedef struct surface {
    const scene_mesh *mesh;
    vec3 stretch; /* texels per unit of the mesh */
    uint32_t triangle_count, point_count;
    double tolerance; /* lengths below this are rounding errors */
    surface_face *faces;
    vec3 *positions;  /* by corner */
    vec3 *normals;    /* by vertex: of unit length, or zero where the mesh gives none */
    uint32_t *points; /* by corner: equal for corners in one place */
    /* The edges linked to edge e are links[first_links[e]] up to links[first_links[e + 1]]. They run against
     * it along the same line. There are several at a T-junction. */
    uint32_t *first_links, *links;
} surface;

/* Without links. Every face is lit, at a scale of 1, and hides nothing. The surface borrows the mesh. */
surface surface_create(const scene_mesh *mesh, vec3 stretch);
/* Sets a face's scale, once, before the surface is linked. */
void surface_scale_face(surface *shape, uint32_t triangle, float scale);
void surface_link(surface *shape);
void surface_free(surface *shape);

typedef struct surface_extent {
    double area;
    double widest; /* the side of a square that holds any one triangle */
} surface_extent;

/* Of one triangle of a mesh whose axes are scaled. */
surface_extent surface_measure(const scene_mesh *mesh, vec3 scale, uint32_t triangle);

/* Adds an extent whose lengths are multiplied by `scale`. */
static inline void extent_add(surface_extent *sum, surface_extent added, double scale)
{
    sum->area += added.area * scale * scale;
    sum->widest = MAX(sum->widest, added.widest * scale);
}

static inline vec3 surface_edge(const surface *shape, uint32_t edge)
{
    return vec3_subtract(shape->positions[corner_next(edge)], shape->positions[edge]);
}

/* The shading normal at a corner, of unit length. */
static inline vec3 surface_normal(const surface *shape, uint32_t corner)
{
    vec3 normal = shape->normals[mesh_vertex(shape->mesh, corner)];
    return vec3_dot(normal, normal) > 0 ? normal : shape->faces[corner / 3].normal;
}

/* The linked edge that has the same two ends, or SURFACE_NONE. */
static inline uint32_t surface_twin(const surface *shape, uint32_t edge)
{
    if (shape->first_links[edge + 1] != shape->first_links[edge] + 1)
        return SURFACE_NONE;
    uint32_t other = shape->links[shape->first_links[edge]];
    bool same_ends = shape->points[other] == shape->points[corner_next(edge)] &&
                     shape->points[corner_next(other)] == shape->points[edge];
    return same_ends ? other : SURFACE_NONE;
}
