#include "atlas/surface.h"

#include "atlas/unfold.h"
#include "base/parallel.h"
#include "base/weld.h"

#include <float.h>
#include <string.h>

/* Positions that differ by less than this share of their magnitude are equal but for rounding. */
#define ROUNDING (4 * FLT_EPSILON)
/* In texels: however far the mesh is from its origin, more than this is no rounding error. */
#define LARGEST_TOLERANCE 0.01
/* A triangle whose height is at least this share of its length is never taken for a line. */
#define SLIVER 1e-3
/* Welding snaps to a grid of about this many steps across the mesh. */
#define WELD_STEPS 0x1p20

static surface_face face_measure(const vec3 *corners, float magnitude)
{
    double edges[2][3];
    float longest = 0;
    for (int i = 0; i < 3; i++) {
        edges[0][i] = (double)corners[1].axis[i] - corners[0].axis[i];
        edges[1][i] = (double)corners[2].axis[i] - corners[0].axis[i];
        longest = fmaxf(longest, vec3_length(vec3_subtract(corners[i], corners[(i + 1) % 3])));
    }
    double normal[3];
    for (int i = 0; i < 3; i++)
        normal[i] =
            edges[0][(i + 1) % 3] * edges[1][(i + 2) % 3] - edges[0][(i + 2) % 3] * edges[1][(i + 1) % 3];
    double length = sqrt(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
    if (!(length > longest * MIN(ROUNDING * magnitude, SLIVER * longest)))
        return (surface_face){0};
    return (surface_face){
        .normal =
            vec3_make((float)(normal[0] / length), (float)(normal[1] / length), (float)(normal[2] / length)),
        .area = (float)(length / 2),
        .width = (float)(length / longest),
    };
}

/* Fills in a triangle's scaled corners. */
static surface_face face_read(const scene_mesh *mesh, vec3 scale, size_t triangle, vec3 *corners)
{
    vec3 reach = vec3_splat(0);
    for (size_t i = 0; i < 3; i++)
        corners[i] = vec3_multiply(mesh_position(mesh, 3 * triangle + i), scale);
    /* An axis on which the corners agree adds no error, however large its coordinate. */
    for (int axis = 0; axis < 3; axis++)
        if (corners[0].axis[axis] != corners[1].axis[axis] || corners[0].axis[axis] != corners[2].axis[axis])
            for (int i = 0; i < 3; i++)
                reach.axis[axis] = fmaxf(reach.axis[axis], fabsf(corners[i].axis[axis]));
    return face_measure(corners, vec3_largest(reach));
}

surface_extent surface_measure(const scene_mesh *mesh, vec3 scale, uint32_t triangle)
{
    vec3 corners[3];
    float area = face_read(mesh, scale, triangle, corners).area;
    if (area == 0)
        return (surface_extent){0};
    flat_triangle flat = unfold_seed(unfold_true(corners, 0));
    return (surface_extent){area, flat_bounds_longer_side(flat_bounds_with(flat_bounds_empty(), &flat))};
}

typedef struct snapping {
    const surface *shape;
    double step;
    vec3 *snapped; /* by vertex, in steps */
} snapping;

static void vertices_snap(void *context, size_t first, size_t end)
{
    const snapping *work = context;
    const vec3 *positions = work->shape->mesh->positions->data;
    for (size_t vertex = first; vertex < end; vertex++)
        for (int axis = 0; axis < 3; axis++)
            work->snapped[vertex].axis[axis] =
                (float)round(positions[vertex].axis[axis] * (work->shape->stretch.axis[axis] / work->step));
}

static void surface_weld(surface *shape)
{
    const scene_mesh *mesh = shape->mesh;
    double extent = vec3_largest(vec3_multiply(box_size(mesh->bounds), shape->stretch));
    /* A power of two, so that round coordinates lie in the middle of a step. */
    double step = extent > 0 ? exp2(ceil(log2(extent))) / WELD_STEPS : 1;

    vec3 *snapped = NEW(vec3, mesh->vertex_count);
    parallel_ranges(mesh->vertex_count, 3 * (size_t)TRIANGLES_PER_TASK, vertices_snap,
                    &(snapping){shape, step, snapped});
    uint32_t *vertex_points = weld_firsts(snapped, mesh->vertex_count);
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        vertex_points[vertex] =
            vertex_points[vertex] == vertex ? shape->point_count++ : vertex_points[vertex_points[vertex]];
    for (size_t corner = 0; corner < 3 * (size_t)shape->triangle_count; corner++)
        shape->points[corner] = vertex_points[mesh_vertex(mesh, corner)];
    free(vertex_points);
    free(snapped);
}

static void normals_read(surface *shape)
{
    const scene_mesh *mesh = shape->mesh;
    for (uint32_t vertex = 0; mesh->normals && vertex < mesh->vertex_count; vertex++) {
        vec3 normal = ((const vec3 *)mesh->normals->data)[vertex];
        for (int axis = 0; axis < 3; axis++)
            normal.axis[axis] /= shape->stretch.axis[axis];
        if (vec3_largest(normal) > 0)
            shape->normals[vertex] = vec3_normalize(normal);
    }
}

static void faces_read(void *context, size_t first, size_t end)
{
    surface *shape = context;
    for (size_t triangle = first; triangle < end; triangle++) {
        shape->faces[triangle] =
            face_read(shape->mesh, shape->stretch, triangle, &shape->positions[3 * triangle]);
        shape->faces[triangle].scale = 1;
        shape->faces[triangle].is_lit = true;
    }
}

static void surface_fill(void *context, size_t half)
{
    surface *shape = context;
    if (half == 0) {
        surface_weld(shape);
    } else {
        parallel_ranges(shape->triangle_count, TRIANGLES_PER_TASK, faces_read, shape);
        normals_read(shape);
    }
}

surface surface_create(const scene_mesh *mesh, vec3 stretch)
{
    size_t triangles = mesh->triangle_count;
    surface shape = {
        .mesh = mesh,
        .stretch = stretch,
        .triangle_count = mesh->triangle_count,
        .faces = NEW(surface_face, triangles),
        .positions = NEW(vec3, 3 * triangles),
        .normals = NEW(vec3, mesh->vertex_count),
        .points = NEW(uint32_t, 3 * triangles),
    };

    float magnitude = fmaxf(vec3_largest(vec3_multiply(mesh->bounds.low, stretch)),
                            vec3_largest(vec3_multiply(mesh->bounds.high, stretch)));
    shape.tolerance = MIN(2 * ROUNDING * magnitude, LARGEST_TOLERANCE);
    parallel_run_if(triangles > TRIANGLES_PER_TASK, 2, surface_fill, &shape);
    return shape;
}

void surface_scale_face(surface *shape, uint32_t triangle, float scale)
{
    surface_face *face = &shape->faces[triangle];
    surface_face scaled = face_read(shape->mesh, vec3_scale(shape->stretch, scale), triangle,
                                    &shape->positions[3 * (size_t)triangle]);
    face->normal = scaled.normal;
    face->area = scaled.area;
    face->width = scaled.width;
    face->scale = scale;
}

void surface_free(surface *shape)
{
    free(shape->faces);
    free(shape->positions);
    free(shape->normals);
    free(shape->points);
    free(shape->first_links);
    free(shape->links);
}
