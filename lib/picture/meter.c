#include "picture/meter.h"

#include "picture/surfaces.h"

/* The least cosine between the meter's normal and a surface's. */
#define FACING 0.5F
/* A surface may be this far away, in metres or in texels, whichever is more. */
#define REACH_METRES 0.1F
#define REACH_TEXELS 2.0F

/* The weights of a triangle's corners at its point nearest to the origin. */
static vec3 triangle_nearest(const vec3 corners[3])
{
    vec3 normal = vec3_normalize(triangle_cross(corners[0], corners[1], corners[2]));
    vec3 areas;
    for (int i = 0; i < 3; i++)
        areas.axis[i] = vec3_dot(vec3_cross(corners[(i + 1) % 3], corners[(i + 2) % 3]), normal);
    float total = areas.x + areas.y + areas.z;
    if (areas.x >= 0 && areas.y >= 0 && areas.z >= 0 && total > 0)
        return vec3_scale(areas, 1 / total);

    vec3 weights = vec3_make(1, 0, 0);
    float least = INFINITY;
    for (int i = 0; i < 3; i++) {
        vec3 edge = vec3_subtract(corners[(i + 1) % 3], corners[i]);
        float along = CLAMP(-vec3_dot(corners[i], edge) / vec3_dot(edge, edge), 0, 1);
        float distance = vec3_length(vec3_add(corners[i], vec3_scale(edge, along)));
        if (distance < least) {
            least = distance;
            weights = vec3_splat(0);
            weights.axis[i] = 1 - along;
            weights.axis[(i + 1) % 3] = along;
        }
    }
    return weights;
}

/* Replaces `nearest` if the object has a facing point closer than `distance`. */
static void object_search(const lit_object *object, vec3 place, vec3 normal, surface_point *nearest,
                          float *distance)
{
    if (!object->placed || !box_overlaps(box_grow(object->bounds, *distance), (box){place, place}))
        return;
    for (uint32_t triangle = 0; triangle < object->mesh->triangle_count; triangle++) {
        affine span = {0};
        if (!lit_has_texels(object, triangle) ||
            vec3_dot(vec3_normalize(lit_triangle(object, triangle, span.column)), normal) <= FACING)
            continue;
        for (int i = 0; i < 3; i++)
            span.column[i] = vec3_subtract(span.column[i], place);
        vec3 weights = triangle_nearest(span.column);
        float found = vec3_length(affine_direction(&span, weights));
        if (found < *distance) {
            *distance = found;
            *nearest = (surface_point){object, triangle, .weights = weights};
        }
    }
}

status meter_read_surface(const baked_scene *baked, vec3 place, vec3 normal, meter_reading *reading,
                          error *err)
{
    lit_scene lit = lit_scene_make(baked);
    surface_point nearest = {0};
    float distance = INFINITY;
    for (size_t i = 0; i < lit.objects.count; i++)
        object_search(&lit.objects.items[i], place, normal, &nearest, &distance);
    bool found = nearest.object;
    if (found)
        *reading = (meter_reading){lit_irradiance(&lit, nearest), nearest.object->object->item.id, distance};
    lit_scene_free(&lit);

    if (!found)
        return error_set(err, STATUS_INVALID, "no lightmapped surface faces along %g,%g,%g; check the normal",
                         normal.x, normal.y, normal.z);
    if (distance > MAX(REACH_METRES, REACH_TEXELS / baked->layout->density))
        return error_set(err, STATUS_INVALID,
                         "no lightmapped surface at %g,%g,%g faces that way; the nearest is object \"%s\", "
                         "%.3g m away. Move the point onto it, or read the air with --probes",
                         place.x, place.y, place.z, reading->id, distance);
    return STATUS_OK;
}

status meter_read_probes(const baked_scene *baked, vec3 place, vec3 normal, meter_reading *reading,
                         error *err)
{
    if (baked->grids.count == 0)
        return error_set(err, STATUS_INVALID,
                         "the scene has no probes; add a grid with --probes auto or grid.set");
    lit_scene lit = lit_scene_make(baked);
    ptrdiff_t chosen = lumel_volumes_choose(lit.grids.items, lit.grids.count, place.axis) - lit.grids.items;
    *reading = (meter_reading){.id = baked->grids.items[chosen].grid->item.id};
    lumel_volumes_sample(lit.grids.items, lit.grids.count, place.axis, normal.axis, reading->irradiance.axis);
    lit_scene_free(&lit);
    return STATUS_OK;
}
