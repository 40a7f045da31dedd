#include "picture/surfaces.h"

#include <string.h>

static lumel_probe_volume grid_for_runtime(const baked_grid *light)
{
    const scene_grid *grid = light->grid;
    lumel_probe_grid result = {
        .placement = grid->placement == GRID_CENTRES ? LUMEL_PLACEMENT_CENTRES : LUMEL_PLACEMENT_CORNERS,
        .intensity = grid->intensity,
        .falloff = grid->falloff,
        .priority = grid->priority,
        .sh = light->probes->sh,
        .stride = sizeof(bake_probe) / sizeof(float),
    };
    memcpy(result.position, grid->position.axis, sizeof result.position);
    memcpy(result.size, grid->size.axis, sizeof result.size);
    memcpy(result.counts, grid->resolved_counts, sizeof result.counts);
    return (lumel_probe_volume){result,
                                {grid->rotation.x, grid->rotation.y, grid->rotation.z, grid->rotation.w},
                                (const lumel_probe_visibility *)light->visibility};
}

lit_scene lit_scene_make(const baked_scene *baked)
{
    const scene *snapshot = baked->snapshot;
    lit_scene lit = {baked, .default_material = scene_item_create(SCENE_MATERIAL, ""), .bounds = box_empty()};
    uint32_t slot_count = scene_slot_count(snapshot, SCENE_OBJECT);
    ARRAY(const layout_object *) places = {0};
    ARRAY_RESIZE(places, slot_count);
    for (size_t i = 0; i < baked->layout->objects.count; i++) {
        const layout_object *placed = baked->layout->objects.items[i];
        uint32_t slot = placed ? scene_slot_of(snapshot, SCENE_OBJECT, placed->id) : SCENE_NO_SLOT;
        if (slot != SCENE_NO_SLOT && placed->places[0].page != LAYOUT_NO_PAGE)
            places.items[slot] = placed;
    }
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
        if (!object || object->lod_of)
            continue;
        const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, object->mesh);
        const layout_object *placed = places.items[slot];
        box bounds = affine_box(&object->transform, mesh->bounds);
        ARRAY_PUSH(lit.objects,
                   (lit_object){object, mesh_with_backs(mesh, placed ? placed->unwrap->backs : NULL), placed,
                                bounds, affine_determinant(&object->transform) < 0});
        lit.bounds = box_union(lit.bounds, bounds);
    }
    for (size_t i = 0; i < baked->grids.count; i++)
        ARRAY_PUSH(lit.grids, grid_for_runtime(&baked->grids.items[i]));
    ARRAY_FREE(places);
    return lit;
}

void lit_scene_free(lit_scene *lit)
{
    for (size_t i = 0; i < lit->objects.count; i++)
        scene_item_release(lit->objects.items[i].mesh);
    ARRAY_FREE(lit->objects);
    ARRAY_FREE(lit->grids);
    scene_item_release(lit->default_material);
}

vec3 lit_triangle(const lit_object *object, uint32_t triangle, vec3 corners[3])
{
    for (size_t i = 0; i < 3; i++)
        corners[i] =
            affine_point(&object->object->transform, mesh_position(object->mesh, 3 * (size_t)triangle + i));
    return vec3_scale(triangle_cross(corners[0], corners[1], corners[2]), object->is_mirrored ? -1 : 1);
}

static int part_compare(const void *corner, const void *item)
{
    const mesh_part *part = item;
    uint32_t place = *(const uint32_t *)corner;
    return place < part->start ? -1 : place - part->start >= part->count;
}

const scene_material *lit_material(const lit_scene *lit, const lit_object *object, uint32_t triangle)
{
    const blob *parts = object->mesh->parts;
    const mesh_part *part = NULL;
    if (parts)
        part = bsearch(&(uint32_t){3 * triangle}, parts->data, parts->size / sizeof *part, sizeof *part,
                       part_compare);
    const scene_material *material = scene_find(lit->baked->snapshot, SCENE_MATERIAL,
                                                scene_object_material(object->object, part ? part->slot : 0));
    return material ? material : lit->default_material;
}

static int triangle_compare(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

bool lit_shows_back(const lit_object *object, uint32_t triangle, const scene_material *material)
{
    const blob *backs = object->placed ? object->placed->unwrap->backs : NULL;
    if (!backs || !material->double_sided)
        return material->double_sided;
    return triangle < object->placed->unwrap->triangle_count &&
           !bsearch(&triangle, backs->data, backs_count(backs), sizeof triangle, triangle_compare);
}

bool lit_has_texels(const lit_object *object, uint32_t triangle)
{
    const layout_object *placed = object->placed;
    return placed && placed->places[placed->unwrap->triangle_pieces[triangle]].page != LAYOUT_NO_PAGE;
}

const float_image *lit_locate(const lit_scene *lit, surface_point point, vec2 *place)
{
    const layout_object *placed = point.object->placed;
    layout_place corner = placed->places[placed->unwrap->triangle_pieces[point.triangle]];
    const vec2 *uvs = placed->unwrap->uvs + 3 * (size_t)point.triangle;
    *place = (vec2){(float)corner.x + vec3_dot(point.weights, vec3_make(uvs[0].x, uvs[1].x, uvs[2].x)),
                    (float)corner.y + vec3_dot(point.weights, vec3_make(uvs[0].y, uvs[1].y, uvs[2].y))};
    return &lit->baked->pages.items[corner.page];
}

/* What is not a number lands on the first texel. */
static size_t texel_clamp(float place, uint32_t size)
{
    return place > 0 ? (uint32_t)MIN(place, (float)(size - 1)) : 0;
}

const float *page_texel(const float_image *page, vec2 place)
{
    size_t index = texel_clamp(place.y, page->height) * page->width + texel_clamp(place.x, page->width);
    return page->pixels + index * IMAGE_CHANNELS;
}

/* The front's, or zero where the shading is flat. */
static vec3 smooth_normal(surface_point point)
{
    const scene_mesh *mesh = point.object->mesh;
    vec3 sum = vec3_splat(0);
    for (size_t i = 0; mesh->normals && i < 3; i++) {
        vec3 normal = ((const vec3 *)mesh->normals->data)[mesh_vertex(mesh, 3 * (size_t)point.triangle + i)];
        normal = affine_normal(&point.object->object->transform, normal);
        sum = vec3_add(sum, vec3_scale(normal, point.weights.axis[i]));
    }
    return sum;
}

static vec3 probe_irradiance(const lit_scene *lit, surface_point point)
{
    vec3 corners[3];
    vec3 flat = lit_triangle(point.object, point.triangle, corners);
    vec3 smooth = smooth_normal(point);
    vec3 normal = vec3_scale(vec3_normalize(vec3_length(smooth) > 0 ? smooth : flat), point.is_back ? -1 : 1);
    affine span = {.column = {corners[0], corners[1], corners[2]}};
    vec3 irradiance;
    lumel_volumes_sample(lit->grids.items, lit->grids.count, affine_direction(&span, point.weights).axis,
                         normal.axis, irradiance.axis);
    return irradiance;
}

vec3 lit_irradiance(const lit_scene *lit, surface_point point)
{
    if (!lit_has_texels(point.object, point.triangle))
        return probe_irradiance(lit, point);
    vec2 place;
    const float_image *page = lit_locate(lit, point, &place);
    place = (vec2){place.x - 0.5F, place.y - 0.5F};
    size_t x = texel_clamp(place.x, page->width);
    size_t y = texel_clamp(place.y, page->height);
    const float *top = page->pixels + (y * page->width + x) * IMAGE_CHANNELS;
    const float *bottom = top + (y + 1 < page->height ? (size_t)page->width * IMAGE_CHANNELS : 0);
    size_t right = x + 1 < page->width ? IMAGE_CHANNELS : 0;
    vec2 share = {CLAMP(place.x - (float)x, 0, 1), CLAMP(place.y - (float)y, 0, 1)};
    float blend[IMAGE_CHANNELS];
    for (size_t i = 0; i < IMAGE_CHANNELS; i++) {
        float upper = top[i] + (top[right + i] - top[i]) * share.x;
        float lower = bottom[i] + (bottom[right + i] - bottom[i]) * share.x;
        blend[i] = upper + (lower - upper) * share.y;
    }
    return vec3_make(blend[0], blend[1], blend[2]);
}
