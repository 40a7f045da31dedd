#include "scene/motion.h"

#include "scene/rules.h"

/* Axes that differ by less than this share of their length differ only through rounding. */
#define AXIS_TOLERANCE 2e-6F

static bool vectors_agree(vec3 a, vec3 b)
{
    return vec3_length(vec3_subtract(a, b)) <= AXIS_TOLERANCE * vec3_length(a);
}

static bool axes_agree(const affine *a, const affine *b)
{
    return vectors_agree(a->column[0], b->column[0]) && vectors_agree(a->column[1], b->column[1]) &&
           vectors_agree(a->column[2], b->column[2]);
}

motion motion_by(vec3 shift)
{
    motion move = {affine_identity(), affine_identity()};
    move.to.translation = shift;
    return move;
}

affine motion_apply(const motion *move, const affine *pose)
{
    if (affine_equal(pose, &move->from))
        return move->to;
    affine moved = *pose;
    affine inverse = affine_identity();
    if (axes_agree(&move->from, &move->to) || !affine_invert(&move->from, &inverse)) {
        vec3 shift = vec3_subtract(move->to.translation, move->from.translation);
        moved.translation = vec3_add(pose->translation, shift);
        return moved;
    }
    /* The origin is taken off first, so that a scene far from it loses no precision. */
    moved.translation = vec3_subtract(pose->translation, move->from.translation);
    inverse.translation = vec3_splat(0);
    affine local = affine_multiply(&inverse, &moved);
    return affine_multiply(&move->to, &local);
}

affine object_pose(const scene_object *object)
{
    return object->has_matrix ? object->transform
                              : affine_compose(object->translation, object->rotation, object->scale);
}

void object_set_pose(scene_object *object, const affine *pose)
{
    affine before = object_pose(object);
    object->translation = object->transform.translation = pose->translation;
    if (axes_agree(&before, pose))
        return;
    vec3 scale = object->scale;
    object->transform = *pose;
    object->has_matrix = true;
    object_drop_matrix(object);
    if (vectors_agree(scale, object->scale))
        object->scale = scale;
    affine rebuilt = object_pose(object);
    if (affine_determinant(pose) == 0 || !axes_agree(pose, &rebuilt)) {
        object->has_matrix = true;
        object->rotation = (quaternion){.w = 1};
        object->scale = vec3_splat(1);
    }
}

/* The rotation that keeps the pose's Z axis, and its Y axis as nearly as it can. */
static quaternion orientation_of(const affine *pose)
{
    vec3 back = vec3_normalize(pose->column[2]);
    vec3 right = vec3_normalize(vec3_cross(pose->column[1], back));
    scene_object upright = {.has_matrix = true, .transform.column = {right, vec3_cross(back, right), back}};
    object_drop_matrix(&upright);
    return upright.rotation;
}

static void light_move(scene_light *light, const motion *move)
{
    if (light_is_aimed_by_position(light))
        light->direction = vec3_scale(light->position, -1);
    affine frame = light_frame(light);
    affine moved = motion_apply(move, &frame);
    light->position = moved.translation;
    if (light->type != LIGHT_POINT && !axes_agree(&frame, &moved) && affine_determinant(&moved) != 0) {
        light->rotation = orientation_of(&moved);
        light->direction = vec3_splat(0);
    }
}

static void grid_move(scene_grid *grid, const motion *move)
{
    affine frame = affine_compose(grid->position, grid->rotation, vec3_splat(1));
    affine moved = motion_apply(move, &frame);
    grid->position = moved.translation;
    if (!axes_agree(&frame, &moved) && affine_determinant(&moved) != 0)
        grid->rotation = orientation_of(&moved);
}

void grid_fit_pose(scene_grid *grid, const affine *pose)
{
    grid->position = pose->translation;
    if (affine_determinant(pose) != 0)
        grid->rotation = orientation_of(pose);
    affine axes = affine_compose(vec3_splat(0), grid->rotation, vec3_splat(1));
    grid->size = vec3_splat(0);
    for (int axis = 0; axis < 3; axis++)
        for (int column = 0; column < 3; column++)
            grid->size.axis[axis] += 2 * fabsf(vec3_dot(axes.column[axis], pose->column[column]));
}

void item_move(scene_item *item, const motion *move)
{
    if (item->kind == SCENE_OBJECT) {
        affine pose = object_pose((scene_object *)item);
        affine moved = motion_apply(move, &pose);
        object_set_pose((scene_object *)item, &moved);
    } else if (item->kind == SCENE_LIGHT) {
        light_move((scene_light *)item, move);
    } else if (item->kind == SCENE_GRID) {
        grid_move((scene_grid *)item, move);
    }
}
