/* Divides a mesh into zones, each of which has one density: the triangles of a material slot that are ground,
 * and those that are not. */
#pragma once

#include "atlas/surface.h"

typedef struct zone {
    uint32_t slot;
    bool is_ground;
    surface_extent extent; /* with no area if the zone is empty */
} zone;

typedef struct zone_map {
    ARRAY(zone) zones;
    surface_extent whole;
    bool *is_ground; /* by triangle, or NULL */
    bool has_sought_ground;
} zone_map;

/* Of a mesh whose axes are scaled. None is ground as yet. */
zone_map zones_create(const scene_mesh *mesh, vec3 scale);
/* Of mesh_with_backs() or mesh_of_backs(): a back is ground if its front is. */
zone_map zones_with_backs(const zone_map *fronts, const scene_mesh *stand_in, const blob *backs, vec3 scale);
/* Sets the ground apart, unless that has been done. */
void zones_seek_ground(zone_map *map, const scene_mesh *mesh, vec3 scale);
void zones_free(zone_map *map);

/* The number of each triangle's zone. The caller frees them. */
uint32_t *zones_by_triangle(const zone_map *map, const scene_mesh *mesh);
