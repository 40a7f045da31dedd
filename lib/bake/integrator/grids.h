/* Where the probes of a grid stand on the device, and which are neighbours. */
#pragma once

#include "bake/scene/device_scene.h"

/* The probes from `low` to `high` inclusive along each axis, in steps of `stride`. */
typedef struct grid_span {
    int low[3], high[3];
    int stride;
} grid_span;

/* A grid's lattice in the device's coordinates, and the range of its probes that is baked. */
probe_lattice grid_lattice(const device_scene *resident, const scene_grid *grid);
range grid_baked_range(const scene_grid *grid);
bool grid_has_own_bounces(const device_scene *resident, const scene_grid *grid);
/* Where a probe's rays start. One that lay in a surface would see both of its sides and be hidden from
 * neither, so each is moved off its place by a hair, and the outer ones into the grid. */
vec3 grid_ray_origin(const probe_lattice *lattice, uint32_t index);

/* A probe's number along each axis. */
void grid_coordinates(const scene_grid *grid, uint32_t index, int coordinates[3]);
/* The inverse; NONE outside the range that is baked. */
uint32_t grid_index(const scene_grid *grid, const int coordinates[3]);
/* Returns the next probe along an axis, where `step` is 1 or -1; or NONE. */
uint32_t grid_neighbour(const scene_grid *grid, uint32_t index, int axis, int step);

grid_span grid_span_whole(const scene_grid *grid);
/* Adds the baked probes of a span. */
void grid_list(const scene_grid *grid, grid_span span, index_array *indices);
/* Adds those that may have a part of a box within PROBE_SIGHT. */
void grid_list_near(const device_scene *resident, const scene_grid *grid, box bounds, index_array *indices);
/* Adds those whose place passes a test, which must pass for every box around such a place too. */
void grid_list_where(const device_scene *resident, const scene_grid *grid,
                     bool (*test)(const void *context, box bounds), const void *context,
                     index_array *indices);
