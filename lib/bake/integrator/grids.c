#include "bake/integrator/grids.h"

#include "scene/lattice.h"

/* In spacings: more than a ray's slack and the rounding of a probe's position. */
#define SIGHT_MARGIN 0.01F
/* A probe is traced from up to this many spacings beside its place, or this fraction of its coordinates if
 * rounding would take that away. */
#define NUDGE 1e-4F
#define NUDGE_OF_COORDINATES 1e-6F

probe_lattice grid_lattice(const device_scene *resident, const scene_grid *grid)
{
    probe_lattice lattice = lattice_of_grid(grid);
    for (int axis = 0; axis < 3; axis++)
        lattice.position[axis] -= resident->origin.axis[axis];
    return lattice;
}

/* The shares of the axes are unequal, so that the step also leaves a wall that runs along a diagonal. */
vec3 grid_ray_origin(const probe_lattice *lattice, uint32_t index)
{
    const vec3 shares = {.axis = {0.7F, 1, 0.45F}};
    vec3 position, step, turned;
    probe_position(lattice, index, position.axis);
    for (int axis = 0; axis < 3; axis++) {
        uint32_t count = lattice->counts[axis];
        float length =
            MAX(NUDGE * probe_spacing(lattice, axis), NUDGE_OF_COORDINATES * vec3_length(position));
        step.axis[axis] = shares.axis[axis] * (count > 1 && index % count == count - 1 ? -length : length);
        index /= count;
    }
    probe_turn(lattice, step.axis, 1, turned.axis);
    return vec3_add(position, turned);
}

range grid_baked_range(const scene_grid *grid)
{
    return (range){grid->start, grid->count ? grid->count : grid_probe_count(grid) - grid->start};
}

bool grid_has_own_bounces(const device_scene *resident, const scene_grid *grid)
{
    return grid->bounces != BOUNCES_OF_SCENE && grid->bounces != resident->settings->bounces;
}

void grid_coordinates(const scene_grid *grid, uint32_t index, int coordinates[3])
{
    for (int axis = 0; axis < 3; axis++) {
        coordinates[axis] = (int)(index % grid->resolved_counts[axis]);
        index /= grid->resolved_counts[axis];
    }
}

uint32_t grid_index(const scene_grid *grid, const int coordinates[3])
{
    uint32_t index = 0;
    for (int axis = 2; axis >= 0; axis--) {
        if ((uint32_t)coordinates[axis] >= grid->resolved_counts[axis])
            return NONE;
        index = index * grid->resolved_counts[axis] + (uint32_t)coordinates[axis];
    }
    return index - grid->start < grid_baked_range(grid).count ? index : NONE;
}

uint32_t grid_neighbour(const scene_grid *grid, uint32_t index, int axis, int step)
{
    int coordinates[3];
    grid_coordinates(grid, index, coordinates);
    coordinates[axis] += step;
    return grid_index(grid, coordinates);
}

grid_span grid_span_whole(const scene_grid *grid)
{
    const uint32_t *counts = grid->resolved_counts;
    return (grid_span){.high = {(int)counts[0] - 1, (int)counts[1] - 1, (int)counts[2] - 1}, .stride = 1};
}

void grid_list(const scene_grid *grid, grid_span span, index_array *indices)
{
    for (int z = span.low[2]; z <= span.high[2]; z += span.stride)
        for (int y = span.low[1]; y <= span.high[1]; y += span.stride)
            for (int x = span.low[0]; x <= span.high[0]; x += span.stride) {
                uint32_t index = grid_index(grid, (int[]){x, y, z});
                if (index != NONE)
                    ARRAY_PUSH(*indices, index);
            }
}

void grid_list_near(const device_scene *resident, const scene_grid *grid, box bounds, index_array *indices)
{
    probe_lattice lattice = grid_lattice(resident, grid);
    box places = box_empty();
    for (int corner = 0; corner < PROBE_CELL_CORNERS; corner++) {
        vec3 point, place;
        for (int axis = 0; axis < 3; axis++)
            point.axis[axis] = (corner >> axis & 1 ? bounds.high : bounds.low).axis[axis];
        probe_place(&lattice, point.axis, place.axis);
        places = box_union(places, (box){place, place});
    }
    grid_span span = {.stride = 1};
    for (int axis = 0; axis < 3; axis++) {
        float count = (float)lattice.counts[axis], sight = PROBE_SIGHT + SIGHT_MARGIN;
        span.low[axis] = (int)probe_clamp(ceilf(places.low.axis[axis] - sight), 0, count);
        span.high[axis] = (int)probe_clamp(floorf(places.high.axis[axis] + sight), -1, count - 1);
    }
    grid_list(grid, span, indices);
}

static box span_bounds(const probe_lattice *lattice, const grid_span *span)
{
    box bounds = box_empty();
    for (int corner = 0; corner < PROBE_CELL_CORNERS; corner++) {
        uint32_t index = 0;
        for (int axis = 2; axis >= 0; axis--)
            index =
                index * lattice->counts[axis] + (uint32_t)(corner >> axis & 1 ? span->high : span->low)[axis];
        vec3 position;
        probe_position(lattice, index, position.axis);
        bounds = box_union(bounds, (box){position, position});
    }
    return bounds;
}

void grid_list_where(const device_scene *resident, const scene_grid *grid,
                     bool (*test)(const void *context, box bounds), const void *context, index_array *indices)
{
    probe_lattice lattice = grid_lattice(resident, grid);
    ARRAY(grid_span) stack = {0};
    ARRAY_PUSH(stack, grid_span_whole(grid));
    while (stack.count) {
        grid_span span = stack.items[--stack.count], upper = span;
        if (!test(context, span_bounds(&lattice, &span)))
            continue;
        int longest = 0;
        for (int axis = 1; axis < 3; axis++)
            if (span.high[axis] - span.low[axis] > span.high[longest] - span.low[longest])
                longest = axis;
        if (span.high[longest] == span.low[longest]) {
            grid_list(grid, span, indices);
            continue;
        }
        span.high[longest] = (span.low[longest] + span.high[longest]) / 2;
        upper.low[longest] = span.high[longest] + 1;
        ARRAY_PUSH(stack, upper);
        ARRAY_PUSH(stack, span);
    }
    ARRAY_FREE(stack);
}
