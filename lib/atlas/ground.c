#include "atlas/ground.h"

#include "atlas/surface.h"

/* A part is flat if the squared cosine between its faces and one direction has this mean: 27 degrees. */
#define FLAT_SQUARED_COSINE 0.8

typedef struct part {
    uint32_t parent; /* itself, for the point that stands for its part; the rest is of that part */
    float area;
    vec3 facing;   /* the sum of its faces' normals by area, each turned to the side of those before it */
    float aligned; /* the sum of their squared cosines with that direction, by area */
} part;

static part *part_at(part *parts, uint32_t point)
{
    while (parts[point].parent != point)
        point = parts[point].parent = parts[parts[point].parent].parent;
    return &parts[point];
}

/* By point. */
static part *parts_measure(const surface *shape)
{
    part *parts = NEW(part, shape->point_count);
    for (uint32_t point = 0; point < shape->point_count; point++)
        parts[point].parent = point;
    for (uint32_t corner = 0; corner < 3 * shape->triangle_count; corner++) {
        uint32_t root = part_at(parts, shape->points[corner])->parent;
        part_at(parts, shape->points[corner_next(corner)])->parent = root;
    }
    for (size_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        const surface_face *face = &shape->faces[triangle];
        part *whole = part_at(parts, shape->points[3 * triangle]);
        float weight = vec3_dot(whole->facing, face->normal) < 0 ? -face->area : face->area;
        whole->area += face->area;
        whole->facing = vec3_add(whole->facing, vec3_scale(face->normal, weight));
    }
    for (size_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        const surface_face *face = &shape->faces[triangle];
        part *whole = part_at(parts, shape->points[3 * triangle]);
        float cosine = vec3_dot(vec3_normalize(whole->facing), face->normal);
        whole->aligned += face->area * cosine * cosine;
    }
    return parts;
}

bool *ground_find(const scene_mesh *mesh, vec3 scale)
{
    surface shape = surface_create(mesh, scale);
    part *parts = parts_measure(&shape);
    bool *is_ground = NEW(bool, shape.triangle_count);
    bool has_ground = false, has_other = false;
    for (size_t triangle = 0; triangle < shape.triangle_count; triangle++) {
        const part *whole = part_at(parts, shape.points[3 * triangle]);
        is_ground[triangle] =
            whole->area >= GROUND_LEAST_AREA && whole->aligned >= FLAT_SQUARED_COSINE * whole->area;
        has_ground |= is_ground[triangle];
        has_other |= !is_ground[triangle] && shape.faces[triangle].area > 0;
    }
    free(parts);
    surface_free(&shape);
    /* UVs that come with a mesh are scaled as one. */
    if (has_ground && !(has_other && mesh->uv1))
        return is_ground;
    free(is_ground);
    return NULL;
}
