/* Prints a JSON line for each of many views and suns, with the cascades that the runtime fits to them. */
#include "base/maths.h"
#include "runtime/lumel_runtime.h"

#include <stdio.h>
#include <stdlib.h>

#define CASE_COUNT 400

/* Runs evenly over `low` to `high` as `index` rises, and differently for each prime. */
static float spread(int index, int prime, float low, float high)
{
    return low + (high - low) * (float)fmod((index + 1) * sqrt(prime), 1);
}

static lumel_view view_of_case(int index)
{
    quaternion turn = {spread(index, 2, -1, 1), spread(index, 3, -1, 1), spread(index, 5, -1, 1), 0.5F};
    vec3 position =
        vec3_make(spread(index, 7, -90, 90), spread(index, 11, 0, 30), spread(index, 13, -90, 90));
    affine frame = affine_compose(position, turn, vec3_splat(1));
    lumel_pose pose;
    for (int axis = 0; axis < 3; axis++) {
        pose.position[axis] = position.axis[axis];
        pose.right[axis] = frame.column[0].axis[axis];
        pose.up[axis] = frame.column[1].axis[axis];
        pose.back[axis] = frame.column[2].axis[axis];
    }
    lumel_view view = lumel_view_perspective(pose, spread(index, 17, 0.3F, 2), spread(index, 19, 0.5F, 2.5F),
                                             spread(index, 23, 0.05F, 2), spread(index, 29, 20, 1000));
    view.left *= index % 3 ? 1 : 0.5F;
    view.orthographic = index % 4 == 0;
    return view;
}

static lumel_sun_shadow sun_of_case(int index)
{
    lumel_sun_shadow sun = lumel_sun_shadow_defaults();
    float lean = index % 5 ? 3 : 0.2F;
    sun.direction[0] = spread(index, 31, -lean, lean);
    sun.direction[2] = spread(index, 37, -lean, lean);
    if (index % 7 > 3) {
        sun.map_size = 512U << index % 3;
        sun.filter_radius = spread(index, 41, 0, 4);
        sun.near_distance = spread(index, 43, 0.1F, 3);
        sun.far_distance = spread(index, 47, 50, 300);
    }
    return sun;
}

static void print_vector(const char *name, const float values[3])
{
    printf("\"%s\": [%.9g, %.9g, %.9g], ", name, values[0], values[1], values[2]);
}

/* Opens an object with the members that views and cascades share. */
static void open_camera(const lumel_pose *pose, float near_distance, float far_distance)
{
    printf("{");
    print_vector("position", pose->position);
    print_vector("right", pose->right);
    print_vector("up", pose->up);
    print_vector("back", pose->back);
    printf("\"near\": %.9g, \"far\": %.9g, ", near_distance, far_distance);
}

static void print_case(const lumel_sun_shadow *sun, const lumel_view *view, const lumel_cascade *cascades)
{
    printf("{\"sun\": {");
    print_vector("direction", sun->direction);
    printf("\"map_size\": %u, \"filter_radius\": %.9g, \"near\": %.9g, \"far\": %.9g}, \"view\": ",
           sun->map_size, sun->filter_radius, sun->near_distance, sun->far_distance);
    open_camera(&view->pose, view->near_distance, view->far_distance);
    printf("\"orthographic\": %d, \"window\": [%.9g, %.9g, %.9g, %.9g]}, \"cascades\": [", view->orthographic,
           view->left, view->right, view->top, view->bottom);
    for (int i = 0; i < LUMEL_CASCADE_COUNT; i++) {
        const lumel_cascade *cascade = &cascades[i];
        open_camera(&cascade->pose, cascade->near_distance, cascade->far_distance);
        printf("\"radius\": %.9g, \"inset\": %u, \"begin\": %.9g, \"fade_begin\": %.9g, \"end\": %.9g}%s",
               cascade->radius, cascade->inset, cascade->begin, cascade->fade_begin, cascade->end,
               i + 1 < LUMEL_CASCADE_COUNT ? ", " : "]}\n");
    }
}

int main(void)
{
    for (int index = 0; index < CASE_COUNT; index++) {
        lumel_view view = view_of_case(index);
        lumel_sun_shadow sun = sun_of_case(index);
        lumel_cascade cascades[LUMEL_CASCADE_COUNT];
        if (!lumel_cascades_fit(&sun, &view, cascades))
            return EXIT_FAILURE;
        print_case(&sun, &view, cascades);
    }
    return EXIT_SUCCESS;
}
