#include "client/cli/automatic_grids.h"

#include "client/cli/bounds.h"

/* In metres: this puts a probe in every place that a person fits into. */
#define SPACING 0.5F
/* A small scene has at least this many probes along its longest side, and a large one at most so many in all.
 */
#define LEAST_PROBES_ALONG 8
#define MOST_PROBES 65536
#define MOST_OUTER_PROBES 4096
/* Each style holds and traces the whole grid, so the probes times the styles are at most this many. */
#define MOST_STYLED_PROBES (4.0 * MOST_PROBES)
/* What has no light map is a backdrop, such as a sky dome, if it is this many times as long as all that has.
 */
#define BACKDROP_RATIO 2.0F
/* A pass has this many directions, so that a probe in even light stops early. */
#define DIRECTIONS 128
#define SPACING_GROWTH 1.02F
/* In metres: the grid is at least this high, for what stands on open ground. */
#define LEAST_HEIGHT 2.0F
/* An object is ground if it is lower than this share of its width and its depth. */
#define GROUND_SHARE 0.05F
/* The inner grid reaches this share of the level's longest side beyond it, over the ground. */
#define MARGIN_SHARE 0.1F
/* Two grids are worth their border if the inner one has probes this many times as close as one grid would. */
#define WORTHWHILE_REFINEMENT 1.5F

/* Counts the parts of an object's mesh, and those of them that have a light map. */
static size_t parts_count(const scene *snapshot, const scene_object *object, size_t *lit)
{
    const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, object->mesh);
    const mesh_part *parts = mesh->parts ? mesh->parts->data : &(mesh_part){0};
    size_t count = mesh->parts ? mesh->parts->size / sizeof *parts : 1;
    *lit = 0;
    for (size_t i = 0; i < count && object->lightmapped; i++) {
        const scene_material *material =
            scene_find(snapshot, SCENE_MATERIAL, scene_object_material(object, parts[i].slot));
        *lit += !material || material->lightmapped;
    }
    return count;
}

bool automatic_grids_are_needed(const scene *snapshot)
{
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_OBJECT); slot++) {
        const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
        size_t lit = 0, count = object ? parts_count(snapshot, object, &lit) : 0;
        if (lit < count)
            return true;
    }
    return false;
}

static double count_along(float side, float spacing)
{
    return fmax(round((double)side / spacing), 1);
}

static float spacing_for(box bounds, double most)
{
    vec3 size = box_size(bounds);
    float spacing = MIN(SPACING, vec3_largest(size) / LEAST_PROBES_ALONG);
    while (count_along(size.x, spacing) * count_along(size.y, spacing) * count_along(size.z, spacing) > most)
        spacing *= SPACING_GROWTH;
    return spacing;
}

/* Gives room above open ground, and on both sides of a lone wall. */
static box with_room(box bounds)
{
    vec3 size = box_size(bounds);
    float least = MIN(LEAST_HEIGHT, vec3_largest(size));
    bounds.high.y += MAX(least - size.y, 0);
    for (int axis = 0; axis < 3; axis += 2)
        if (size.axis[axis] < GROUND_SHARE * least)
            bounds.low.axis[axis] -= least / 2, bounds.high.axis[axis] += least / 2;
    return bounds;
}

/* Returns the length beyond which an object is a backdrop. */
static float backdrop_length(const scene *snapshot)
{
    box lit = box_empty();
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_OBJECT); slot++) {
        const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
        size_t lit_parts = 0;
        if (object && parts_count(snapshot, object, &lit_parts) && lit_parts)
            lit = box_union(lit, bounds_of_object(snapshot, slot));
    }
    return box_is_empty(lit) ? INFINITY : BACKDROP_RATIO * vec3_largest(box_size(lit));
}

/* Returns the part of `whole` around all that is neither ground nor a backdrop; or all of it, if nothing is
 * left. */
static box level_bounds(const scene *snapshot, box whole)
{
    box level = box_empty();
    float longest = backdrop_length(snapshot);
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_OBJECT); slot++) {
        box bounds = bounds_of_object(snapshot, slot);
        vec3 size = box_size(bounds);
        if (!box_is_empty(bounds) && size.y > GROUND_SHARE * MIN(size.x, size.z) &&
            vec3_largest(size) <= longest)
            level = box_union(level, bounds);
    }
    if (box_is_empty(level))
        return whole;
    float margin = MAX(MARGIN_SHARE * vec3_largest(box_size(level)), LEAST_HEIGHT);
    for (int axis = 0; axis < 3; axis++) {
        level.low.axis[axis] = MAX(level.low.axis[axis] - margin, whole.low.axis[axis]);
        level.high.axis[axis] = MIN(level.high.axis[axis] + margin, whole.high.axis[axis]);
    }
    return level;
}

/* The probes stand in the middle of their cells, since the bounds themselves are mostly walls. */
static void grid_add(scene_draft *draft, const char *id, box bounds, double most)
{
    scene_grid *grid = scene_draft_replace(draft, SCENE_GRID, id);
    float spacing = spacing_for(bounds, most);
    grid->position = box_centre(bounds);
    grid->size = box_size(bounds);
    for (int axis = 0; axis < 3; axis++)
        grid->counts[axis] = (uint32_t)count_along(grid->size.axis[axis], spacing);
    grid->placement = GRID_CENTRES;
    grid->adaptive = true;
    grid->sample_count = DIRECTIONS;
}

void automatic_grids_add(scene_draft *draft, const scene *base)
{
    box whole = with_room(bounds_of_scene(base)), level = level_bounds(base, whole);
    double most = MIN(MOST_PROBES, MOST_STYLED_PROBES / (double)scene_styles(base)->count);
    float spacing = spacing_for(whole, most);
    bool has_outer = spacing > WORTHWHILE_REFINEMENT * MAX(spacing_for(level, most), SPACING);
    grid_add(draft, "probes", has_outer ? level : whole, most);
    if (has_outer)
        grid_add(draft, "probes.outer", whole, MIN(most, MOST_OUTER_PROBES));
}
