/* The zones are in the order of their slots. Those that are ground come after all the others. */
#include "atlas/zones.h"

#include "atlas/ground.h"
#include "atlas/slots.h"
#include "base/parallel.h"
#include "scene/mesh_backs.h"

uint32_t *zones_by_triangle(const zone_map *map, const scene_mesh *mesh)
{
    uint32_t *numbers = mesh_slots(mesh);
    for (size_t triangle = 0; map->is_ground && triangle < mesh->triangle_count; triangle++)
        numbers[triangle] += map->is_ground[triangle] ? (uint32_t)map->zones.count / 2 : 0;
    return numbers;
}

typedef struct measuring {
    const scene_mesh *mesh;
    vec3 scale;
    surface_extent *extents; /* by triangle */
} measuring;

static void triangles_measure(void *context, size_t first, size_t end)
{
    const measuring *work = context;
    for (size_t triangle = first; triangle < end; triangle++)
        work->extents[triangle] = surface_measure(work->mesh, work->scale, (uint32_t)triangle);
}

static void zones_measure(zone_map *map, const scene_mesh *mesh, vec3 scale)
{
    uint32_t slots = slots_count(mesh);
    ARRAY_RESIZE(map->zones, (size_t)slots * (map->is_ground ? 2 : 1));
    for (uint32_t i = 0; i < map->zones.count; i++)
        map->zones.items[i] = (zone){.slot = i % slots, .is_ground = i >= slots};
    uint32_t *numbers = zones_by_triangle(map, mesh);
    measuring work = {mesh, scale, NEW(surface_extent, mesh->triangle_count)};
    parallel_ranges(mesh->triangle_count, TRIANGLES_PER_TASK, triangles_measure, &work);
    map->whole = (surface_extent){0};
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        surface_extent added = work.extents[triangle];
        extent_add(&map->zones.items[numbers[triangle]].extent, added, 1);
        extent_add(&map->whole, added, 1);
    }
    free(work.extents);
    free(numbers);
}

zone_map zones_create(const scene_mesh *mesh, vec3 scale)
{
    zone_map map = {0};
    zones_measure(&map, mesh, scale);
    return map;
}

zone_map zones_with_backs(const zone_map *fronts, const scene_mesh *stand_in, const blob *backs, vec3 scale)
{
    zone_map map = {.is_ground = fronts->is_ground ? NEW(bool, stand_in->triangle_count) : NULL};
    size_t kept = stand_in->triangle_count - backs_count(backs);
    for (size_t face = 0; map.is_ground && face < stand_in->triangle_count; face++)
        map.is_ground[face] = fronts->is_ground[face < kept ? face : backs_front(backs, face - kept)];
    zones_measure(&map, stand_in, scale);
    return map;
}

void zones_seek_ground(zone_map *map, const scene_mesh *mesh, vec3 scale)
{
    if (map->has_sought_ground || map->whole.area < GROUND_LEAST_AREA)
        return;
    map->has_sought_ground = true;
    map->is_ground = ground_find(mesh, scale);
    if (map->is_ground)
        zones_measure(map, mesh, scale);
}

void zones_free(zone_map *map)
{
    ARRAY_FREE(map->zones);
    free(map->is_ground);
}
