#include "atlas/given_uvs.h"

#include "atlas/box_set.h"
#include "atlas/raster.h"
#include "atlas/unfold.h"
#include "base/hash_map.h"

/* Two steps of a UV that was stored in 16 bits. */
#define UV_ROUNDING 3e-5
/* A triangle lower than this in UV space is a line. */
#define COLLAPSED_HEIGHT 1e-6
/* How far outside 0..1 exporters' rounding puts a UV. */
#define RANGE_SLACK 1e-3
/* Sound UVs from real tools have a few bad slivers, so this share of the surface may be at fault. */
#define FORGIVEN_SHARE 1e-3

static flat_triangle uv_triangle(const scene_mesh *mesh, const vec2 *uvs, size_t triangle)
{
    vec2 corners[3];
    for (size_t i = 0; i < 3; i++)
        corners[i] = uvs[mesh_vertex(mesh, 3 * triangle + i)];
    return flat_triangle_of(corners);
}

double given_uvs_area(const scene_mesh *mesh, const vec2 *uvs)
{
    double area = 0;
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        flat_triangle flat = uv_triangle(mesh, uvs, triangle);
        area += fabs(flat_area(&flat));
    }
    return area;
}

static bool uv_is_collapsed(const flat_triangle *flat)
{
    double length = flat_bounds_longer_side(flat_bounds_with(flat_bounds_empty(), flat));
    return 2 * fabs(flat_area(flat)) <= COLLAPSED_HEIGHT * length;
}

static bool uvs_overlap(const surface *shape, const vec2 *uvs, double forgiven_area)
{
    box_set earlier = {0};
    index_array near = {0};
    double overlapping = 0;
    for (uint32_t triangle = 0; triangle < shape->triangle_count && overlapping <= forgiven_area;
         triangle++) {
        flat_triangle flat = uv_triangle(shape->mesh, uvs, triangle);
        if (shape->faces[triangle].area == 0 || uv_is_collapsed(&flat))
            continue;
        box_set_find(&earlier, flat_box(&flat), &near);
        for (size_t i = 0; i < near.count; i++) {
            flat_triangle other = uv_triangle(shape->mesh, uvs, near.items[i]);
            if (flat_overlap(&flat, &other, UV_ROUNDING))
                overlapping += MIN(shape->faces[triangle].area, shape->faces[near.items[i]].area);
        }
        box_set_add(&earlier, flat_box(&flat), triangle);
    }
    ARRAY_FREE(near);
    box_set_free(&earlier);
    return overlapping > forgiven_area;
}

/* The lengths on the surface of one unit of U and of V, times the triangle's doubled area in UV space. */
static flat_point uv_lengths(const flat_triangle *truth, const flat_triangle *flat)
{
    flat_point first = flat_subtract(flat->corner[1], flat->corner[0]);
    flat_point second = flat_subtract(flat->corner[2], flat->corner[0]);
    return (flat_point){
        flat_distance(flat_scale(truth->corner[1], second.y), flat_scale(truth->corner[2], first.y)),
        flat_distance(flat_scale(truth->corner[1], second.x), flat_scale(truth->corner[2], first.x)),
    };
}

static bool span_is_in_range(flat_span span)
{
    return span.low >= -RANGE_SLACK && span.high <= 1 + RANGE_SLACK;
}

uv_survey given_uvs_survey(const surface *shape, const vec2 *uvs)
{
    uv_survey survey = {.bounds = flat_bounds_empty()};
    double area = 0;
    double collapsed = 0;
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        if (shape->faces[triangle].area == 0)
            continue;
        flat_triangle flat = uv_triangle(shape->mesh, uvs, triangle);
        flat_triangle truth = unfold_true(shape->positions, 3 * triangle);
        area += shape->faces[triangle].area;
        collapsed += uv_is_collapsed(&flat) ? shape->faces[triangle].area : 0;
        survey.bounds = flat_bounds_with(survey.bounds, &flat);
        survey.area += fabs(flat_area(&flat));
        survey.scale = flat_add(survey.scale, uv_lengths(&truth, &flat));
    }
    if (!span_is_in_range(survey.bounds.x) || !span_is_in_range(survey.bounds.y))
        survey.fault = "reaches outside 0..1";
    else if (collapsed >= FORGIVEN_SHARE * area)
        survey.fault = "is collapsed to lines or points";
    else if (uvs_overlap(shape, uvs, FORGIVEN_SHARE * area))
        survey.fault = "overlaps itself";
    else
        survey.scale = flat_scale(survey.scale, sqrt(area / (survey.area * survey.scale.x * survey.scale.y)));
    return survey;
}

layout_unwrap *given_uvs_map(const scene_mesh *mesh, const vec2 *uvs, uv_mapping mapping, layout_size size)
{
    layout_unwrap *unwrap = layout_unwrap_create(1, mesh->triangle_count);
    unwrap->pieces[0] = size;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        /* Only the corners of degenerate triangles can be far outside. */
        vec2 uv = uvs[mesh_vertex(mesh, corner)];
        unwrap->uvs[corner].x =
            (float)CLAMP(uv.x * mapping.scale.x + mapping.offset.x, 0.5, size.width - 0.5);
        unwrap->uvs[corner].y =
            (float)CLAMP(uv.y * mapping.scale.y + mapping.offset.y, 0.5, size.height - 0.5);
    }
    return unwrap;
}

static uint32_t island_of(uint32_t *parents, uint32_t triangle)
{
    while (parents[triangle] != triangle)
        triangle = parents[triangle] = parents[parents[triangle]];
    return triangle;
}

/* A forest in which triangles that share a corner, in space and in the page, have one root. */
static uint32_t *islands_find(const surface *shape, const layout_unwrap *unwrap)
{
    uint32_t *parents = NEW(uint32_t, shape->triangle_count);
    hash_map corners = {0};
    for (uint32_t corner = 0; corner < 3 * shape->triangle_count; corner++) {
        uint32_t triangle = corner / 3;
        if (corner % 3 == 0)
            parents[triangle] = triangle;
        struct {
            vec2 uv;
            uint32_t point;
        } identity = {unwrap->uvs[corner], shape->points[corner]};
        size_t known = corners.count;
        hash_entry *entry = hash_map_insert(&corners, content_hash_of(&identity, sizeof identity));
        if (corners.count > known)
            entry->number = triangle;
        uint32_t root = island_of(parents, triangle);
        parents[root] = island_of(parents, entry->number);
    }
    hash_map_free(&corners);
    return parents;
}

static bool island_reads_another(uint32_t *parents, const raster_texel *texels, layout_size size,
                                 uint32_t triangle, flat_point place)
{
    for (uint32_t y = (uint32_t)(place.y - 0.5); y < place.y + 0.5; y++)
        for (uint32_t x = (uint32_t)(place.x - 0.5); x < place.x + 0.5; x++) {
            uint32_t owner = texels[(size_t)y * size.width + x].triangle;
            if (owner != RASTER_EMPTY && island_of(parents, owner) != island_of(parents, triangle))
                return true;
        }
    return false;
}

bool given_uvs_crowded(const surface *shape, const layout_unwrap *unwrap)
{
    layout_size size = unwrap->pieces[0];
    raster_texel *texels = NEW(raster_texel, (size_t)size.width * size.height);
    raster_piece(unwrap, shape->mesh, 0, texels);
    uint32_t *parents = islands_find(shape, unwrap);
    bool crowded = false;
    for (uint32_t corner = 0; corner < 3 * shape->triangle_count && !crowded; corner++) {
        vec2 uv = unwrap->uvs[corner];
        crowded = shape->faces[corner / 3].area > 0 &&
                  island_reads_another(parents, texels, size, corner / 3, (flat_point){uv.x, uv.y});
    }
    free(parents);
    free(texels);
    return crowded;
}
