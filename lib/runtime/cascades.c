/* Fits the sun's shadow cameras to a view. The work is done in the light's frame and in double precision, so
 * that the snap to whole texels holds far from the origin. */
#include "lumel_runtime.h"

#include "probe_formulas.h"

#define SLICE_CORNERS 8
/* The last part of a cascade, which fades into the next. */
#define FADE_SHARE 0.1
/* The cosine of about 8 degrees. */
#define NEARLY_VERTICAL 0.99

typedef struct vector {
    double x, y, z;
} vector;

/* The light shines along -back. */
typedef struct light_frame {
    vector right, up, back;
} light_frame;

/* A sphere about the view between two depths, and the heights that it spans, in the light's frame. */
typedef struct slice_bounds {
    vector middle;
    double radius;
    double lowest, highest;
} slice_bounds;

static vector vector_load(const float values[3])
{
    return (vector){values[0], values[1], values[2]};
}

static void vector_store(vector a, float values[3])
{
    values[0] = (float)a.x;
    values[1] = (float)a.y;
    values[2] = (float)a.z;
}

/* a + b * factor */
static vector vector_step(vector a, vector b, double factor)
{
    return (vector){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

static double vector_dot(vector a, vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static double vector_length(vector a)
{
    return sqrt(vector_dot(a, a));
}

static vector unit_cross(vector a, vector b)
{
    vector cross = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    return vector_step((vector){0}, cross, 1 / vector_length(cross));
}

static vector combine_axes(vector right, vector up, vector back, vector local)
{
    return vector_step(vector_step(vector_step((vector){0}, right, local.x), up, local.y), back, local.z);
}

static light_frame light_frame_along(vector direction)
{
    light_frame frame = {.back = vector_step((vector){0}, direction, -1 / vector_length(direction))};
    vector up = fabs(frame.back.y) > NEARLY_VERTICAL ? (vector){0, 0, 1} : (vector){0, 1, 0};
    frame.right = unit_cross(up, frame.back);
    frame.up = unit_cross(frame.back, frame.right);
    return frame;
}

/* One of the view's four corners at a depth, in the light's frame. */
static vector view_corner(const lumel_view *view, const light_frame *light, int corner, double depth)
{
    const lumel_pose *pose = &view->pose;
    double spread = view->orthographic ? 1 : depth / view->near_distance;
    vector local = {spread * (corner & 1 ? view->right : view->left),
                    spread * (corner & 2 ? view->top : view->bottom), -depth};
    vector offset =
        combine_axes(vector_load(pose->right), vector_load(pose->up), vector_load(pose->back), local);
    vector world = vector_step(vector_load(pose->position), offset, 1);
    return (vector){vector_dot(world, light->right), vector_dot(world, light->up),
                    vector_dot(world, light->back)};
}

static slice_bounds bound_slice(const lumel_view *view, const light_frame *light, double begin, double end)
{
    slice_bounds bounds = {.lowest = INFINITY, .highest = -INFINITY};
    vector corners[SLICE_CORNERS];
    for (int i = 0; i < SLICE_CORNERS; i++) {
        corners[i] = view_corner(view, light, i, i < SLICE_CORNERS / 2 ? begin : end);
        bounds.middle = vector_step(bounds.middle, corners[i], 1.0 / SLICE_CORNERS);
        bounds.lowest = fmin(bounds.lowest, corners[i].z);
        bounds.highest = fmax(bounds.highest, corners[i].z);
    }
    for (int i = 0; i < SLICE_CORNERS; i++)
        bounds.radius = fmax(bounds.radius, vector_length(vector_step(corners[i], bounds.middle, -1)));
    return bounds;
}

/* Where cascade number `index` would start without fades: halfway between an even and a logarithmic split. */
static double split_depth(double first, double last, int index)
{
    double share = (double)index / LUMEL_CASCADE_COUNT;
    double even = first + (last - first) * share;
    return first > 0 ? (even + first * pow(last / first, share)) / 2 : even;
}

static double map_inset(const lumel_sun_shadow *sun)
{
    return ceilf(sun->filter_radius) + 1.0;
}

/* The texels along a side that count. */
static double map_resolution(const lumel_sun_shadow *sun)
{
    return sun->map_size - 2 * map_inset(sun);
}

/* Casters up to the height `ceiling` throw their shadows into the slice. */
static lumel_cascade camera_over(const slice_bounds *slice, const lumel_sun_shadow *sun,
                                 const light_frame *light, double ceiling)
{
    double resolution = map_resolution(sun);
    double texel = 2 * slice->radius / (resolution - 1);
    vector place = {round(slice->middle.x / texel) * texel, round(slice->middle.y / texel) * texel,
                    ceiling + sun->near_distance / 2};
    lumel_cascade cascade = {.radius = (float)(slice->radius + texel / 2),
                             .near_distance = sun->near_distance,
                             .far_distance = (float)(place.z - slice->lowest),
                             .inset = (uint32_t)map_inset(sun)};
    vector_store(combine_axes(light->right, light->up, light->back, place), cascade.pose.position);
    vector_store(light->right, cascade.pose.right);
    vector_store(light->up, cascade.pose.up);
    vector_store(light->back, cascade.pose.back);
    return cascade;
}

static bool is_positive(double value)
{
    return isfinite(value) && value > 0;
}

static bool sun_is_sound(const lumel_sun_shadow *sun)
{
    return is_positive(vector_length(vector_load(sun->direction))) && sun->filter_radius >= 0 &&
           map_resolution(sun) > 1 && isfinite(sun->near_distance) && sun->near_distance >= 0 &&
           sun->far_distance > 0;
}

static bool view_is_sound(const lumel_view *view)
{
    const lumel_pose *pose = &view->pose;
    return isfinite(vector_length(vector_load(pose->position))) &&
           is_positive(vector_length(vector_load(pose->right)) * vector_length(vector_load(pose->up)) *
                       vector_length(vector_load(pose->back))) &&
           is_positive(fabsf(view->right - view->left)) && is_positive(fabsf(view->top - view->bottom)) &&
           (view->orthographic || view->near_distance > 0) && view->far_distance > view->near_distance;
}

lumel_view lumel_view_perspective(lumel_pose pose, float vertical_field, float aspect, float near_distance,
                                  float far_distance)
{
    float top = near_distance * tanf(vertical_field / 2);
    return (lumel_view){.pose = pose,
                        .left = -top * aspect,
                        .right = top * aspect,
                        .bottom = -top,
                        .top = top,
                        .near_distance = near_distance,
                        .far_distance = far_distance};
}

lumel_sun_shadow lumel_sun_shadow_defaults(void)
{
    return (lumel_sun_shadow){.direction = {0, -1, 0},
                              .map_size = 1024,
                              .filter_radius = 1,
                              .near_distance = 0.5F,
                              .far_distance = 500};
}

bool lumel_cascades_fit(const lumel_sun_shadow *sun, const lumel_view *view,
                        lumel_cascade cascades[LUMEL_CASCADE_COUNT])
{
    double first = view->near_distance;
    double last = fminf(view->far_distance, sun->far_distance);
    if (!sun_is_sound(sun) || !view_is_sound(view) || !is_positive(last - first))
        return false;

    light_frame light = light_frame_along(vector_load(sun->direction));
    double ceiling = bound_slice(view, &light, first, last).highest + last;
    double begin = first;
    for (int i = 0; i < LUMEL_CASCADE_COUNT; i++) {
        double end = split_depth(first, last, i + 1);
        double fade_begin = end - FADE_SHARE * (end - split_depth(first, last, i));
        slice_bounds slice = bound_slice(view, &light, begin, end);
        cascades[i] = camera_over(&slice, sun, &light, ceiling);
        cascades[i].begin = (float)begin;
        cascades[i].fade_begin = (float)fade_begin;
        cascades[i].end = (float)end;
        begin = fade_begin;
    }
    return true;
}

void lumel_cascades_shares(const lumel_cascade cascades[LUMEL_CASCADE_COUNT], float depth,
                           float shares[LUMEL_CASCADE_COUNT + 1])
{
    float rest = 1;
    for (int i = 0; i < LUMEL_CASCADE_COUNT; i++) {
        const lumel_cascade *cascade = &cascades[i];
        float passed = probe_smoothstep((depth - cascade->fade_begin) / (cascade->end - cascade->fade_begin));
        shares[i] = rest * (1 - passed);
        rest *= passed;
    }
    shares[LUMEL_CASCADE_COUNT] = rest;
}
