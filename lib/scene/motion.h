/* Carries objects, lights and grids along with something else that has moved. */
#pragma once

#include "scene/items.h"

/* The transform that takes the first pose to the second, in world space. If the first is flat, only the shift
 * of its origin is passed on. */
typedef struct motion {
    affine from, to;
} motion;

static inline bool kind_has_place(scene_kind kind)
{
    return kind >= SCENE_OBJECT && kind <= SCENE_GRID;
}

motion motion_by(vec3 shift);
affine motion_apply(const motion *move, const affine *pose);

/* Unlike `transform`, this holds for an object that is still being edited. */
affine object_pose(const scene_object *object);
/* The object is left with a matrix only if the pose shears or flattens. */
void object_set_pose(scene_object *object, const affine *pose);

/* Turns and sizes a grid to hold the cube from -1 to 1 in a pose. */
void grid_fit_pose(scene_grid *grid, const affine *pose);

/* A light and a grid keep their sizes. */
void item_move(scene_item *item, const motion *move);
