#include "bake/output/probe_fill.h"

#include <string.h>

#define WAYS 6 /* down and up each axis */

void probe_fill_begin(probe_fill *fill, const scene_grid *grid)
{
    size_t count = grid ? grid_probe_count(grid) : 0;
    ARRAY_RESIZE(fill->traced, count);
    ARRAY_RESIZE(fill->lights, count);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(fill->depths, NONE);
    for (uint32_t i = 0; grid && i < grid_baked_range(grid).count; i++)
        id_queue_push(&fill->dirty, grid->start + i);
}

void probe_fill_free(probe_fill *fill)
{
    ARRAY_FREE(fill->traced);
    ARRAY_FREE(fill->lights);
    ARRAY_FREE(fill->depths);
    id_queue_free(&fill->dirty);
}

static void harmonics_mix(harmonics *sum, const harmonics *other, float share)
{
    for (int i = 0; i < SH_COUNT; i++)
        sum->coefficients[i] =
            vec3_add(vec3_scale(sum->coefficients[i], 1 - share), vec3_scale(other->coefficients[i], share));
}

static void light_mix(probe_light *sum, const probe_light *other, float share)
{
    harmonics_mix(&sum->punctual, &other->punctual, share);
    harmonics_mix(&sum->ambient, &other->ambient, share);
}

/* It is buried if either neighbour is, since no surface lies between them. */
static probe_light light_between(const probe_light *below, const probe_light *above)
{
    probe_light mean = *below;
    light_mix(&mean, above, 0.5F);
    mean.back_faces = MAX(below->back_faces, above->back_faces);
    return mean;
}

/* A buried probe takes the mean of its neighbours that are nearest to a valid probe, and this returns its
 * depth. No way through a grid is longer than `most`, which ends the search when no valid probe is left. */
static uint32_t buried_fill(const probe_fill *fill, const uint32_t neighbours[WAYS], uint32_t most,
                            probe_light *light)
{
    uint32_t least = NONE, count = 0;
    for (int way = 0; way < WAYS; way++)
        least = MIN(least, neighbours[way] == NONE ? NONE : fill->depths.items[neighbours[way]]);
    if (least >= most) {
        *light = (probe_light){.back_faces = light->back_faces};
        return NONE;
    }
    for (int way = 0; way < WAYS; way++)
        if (neighbours[way] != NONE && fill->depths.items[neighbours[way]] == least)
            light_mix(light, &fill->lights.items[neighbours[way]], 1 / (float)++count);
    return least + 1;
}

void probe_fill_update(probe_fill *fill, const visibility_table *visibility, uint32_t slot, id_queue *changed)
{
    const scene_grid *grid = scene_at(visibility->scene->snapshot, SCENE_GRID, slot);
    uint32_t most = grid->resolved_counts[0] + grid->resolved_counts[1] + grid->resolved_counts[2];
    while (id_queue_count(&fill->dirty)) {
        uint32_t index = id_queue_pop(&fill->dirty), neighbours[WAYS];
        for (int way = 0; way < WAYS; way++)
            neighbours[way] = grid_neighbour(grid, index, way % 3, way < 3 ? -1 : 1);
        int axis = visibility_interpolated_axis(visibility, slot, index);
        probe_light *lights = fill->lights.items;
        probe_light light = axis < 0
                                ? fill->traced.items[index]
                                : light_between(&lights[neighbours[axis]], &lights[neighbours[axis + 3]]);
        uint32_t depth =
            light.back_faces > BURIED_BACK_FACES ? buried_fill(fill, neighbours, most, &light) : 0;
        if (depth == NONE && axis < 0)
            light = fill->traced.items[index];
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
        if (depth == fill->depths.items[index] && memcmp(&light, &lights[index], sizeof light) == 0)
            continue;
        lights[index] = light, fill->depths.items[index] = depth;
        id_queue_push(changed, index);
        for (int way = 0; way < WAYS; way++)
            if (neighbours[way] != NONE && (grid->adaptive || fill->depths.items[neighbours[way]] > 0))
                id_queue_push(&fill->dirty, neighbours[way]);
    }
}
