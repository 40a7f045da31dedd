#include "picture/frame.h"

#include "base/memory.h"
#include "base/parallel.h"

/* Looking closer than this to straight up or down, the top of the picture is -Z. */
#define VERTICAL_SINE 1e-4F
#define SAMPLES_PER_TASK (1 << 16)

/* A point in homogeneous samples: its column and row are x / depth and y / depth. */
typedef struct projected {
    double x, y, depth;
} projected;

picture_camera picture_camera_aim(vec3 eye, vec3 target, float vertical_field)
{
    vec3 forward = vec3_normalize(vec3_subtract(target, eye));
    bool is_vertical = hypotf(forward.x, forward.z) < VERTICAL_SINE;
    vec3 right = vec3_normalize(vec3_cross(forward, is_vertical ? vec3_make(0, 0, -1) : vec3_make(0, 1, 0)));
    return (picture_camera){eye, right, vec3_cross(right, forward), forward, tanf(vertical_field / 2)};
}

frame frame_create(uint32_t width, uint32_t height)
{
    return (frame){.width = width, .height = height, .samples = NEW(frame_sample, (size_t)width * height)};
}

void frame_free(frame *view)
{
    free(view->samples);
}

static void samples_clear(void *samples, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((frame_sample *)samples)[i] = (frame_sample){.owner = FRAME_NOTHING};
}

void frame_aim(frame *view, picture_camera camera)
{
    view->camera = camera;
    view->step = 2 * camera.spread / (float)view->height;
    parallel_ranges((size_t)view->width * view->height, SAMPLES_PER_TASK, samples_clear, view->samples);
}

vec3 frame_direction(const frame *view, uint32_t x, uint32_t y)
{
    vec3 across = vec3_scale(view->camera.right, ((float)x - (float)(view->width - 1) / 2) * view->step);
    vec3 down = vec3_scale(view->camera.up, ((float)y - (float)(view->height - 1) / 2) * view->step);
    return vec3_add(view->camera.forward, vec3_subtract(across, down));
}

static projected point_project(const frame *view, vec3 point)
{
    vec3 offset = vec3_subtract(point, view->camera.eye);
    double depth = vec3_dot(offset, view->camera.forward);
    return (projected){vec3_dot(offset, view->camera.right) / view->step + depth * (view->width - 1) / 2,
                       -vec3_dot(offset, view->camera.up) / view->step + depth * (view->height - 1) / 2,
                       depth};
}

bool frame_may_show(const frame *view, box bounds)
{
    unsigned sides = ~0U; /* those that every corner is beyond */
    for (int corner = 0; corner < 1 << 3; corner++) {
        vec3 place;
        for (int axis = 0; axis < 3; axis++)
            place.axis[axis] = (corner >> axis & 1 ? bounds.high : bounds.low).axis[axis];
        projected point = point_project(view, place);
        sides &= (point.x < -point.depth) | (point.x > point.depth * view->width) << 1 |
                 (point.y < -point.depth) << 2 | (point.y > point.depth * view->height) << 3;
    }
    return sides == 0;
}

/* The whole numbers from `low` to `high` that lie below `size`; false if there are none. */
static bool range_cover(double low, double high, uint32_t size, uint32_t *first, uint32_t *end)
{
    if (!(low <= high && low <= size - 1 && high >= 0))
        return false;
    *first = low > 0 ? (uint32_t)low : 0;
    *first += *first < low;
    *end = high < size ? (uint32_t)high + 1 : size;
    return *first < *end;
}

static bool triangle_cover(const frame *view, const projected points[3], frame_triangle *triangle)
{
    int behind = (points[0].depth <= 0) + (points[1].depth <= 0) + (points[2].depth <= 0);
    triangle->top = 0;
    triangle->bottom = view->height;
    if (behind > 0)
        return behind < 3;
    double low[2] = {INFINITY, INFINITY};
    double high[2] = {-INFINITY, -INFINITY};
    for (int i = 0; i < 3; i++) {
        double place[2] = {points[i].x / points[i].depth, points[i].y / points[i].depth};
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = MIN(low[axis], place[axis]);
            high[axis] = MAX(high[axis], place[axis]);
        }
    }
    return range_cover(low[0], high[0], view->width, &(uint32_t){0}, &(uint32_t){0}) &&
           range_cover(low[1], high[1], view->height, &triangle->top, &triangle->bottom);
}

bool frame_project(const frame *view, const vec3 corners[3], frame_triangle *triangle)
{
    projected points[3];
    for (int i = 0; i < 3; i++)
        points[i] = point_project(view, corners[i]);
    if (!triangle_cover(view, points, triangle))
        return false;
    for (int i = 0; i < 3; i++) {
        projected a = points[(i + 1) % 3];
        projected b = points[(i + 2) % 3];
        triangle->edges[i][0] = a.y * b.depth - a.depth * b.y;
        triangle->edges[i][1] = a.depth * b.x - a.x * b.depth;
        triangle->edges[i][2] = a.x * b.y - a.y * b.x;
    }
    const double *first = triangle->edges[0];
    double volume = first[0] * points[0].x + first[1] * points[0].y + first[2] * points[0].depth;
    triangle->is_clockwise = volume > 0;
    triangle->volume = fabs(volume);
    for (int i = 0; volume < 0 && i < 3; i++)
        for (int k = 0; k < 3; k++)
            triangle->edges[i][k] = -triangle->edges[i][k];
    return triangle->volume > 0;
}

vec3 frame_weights(const frame_triangle *triangle, uint32_t x, uint32_t y)
{
    double values[3];
    for (int i = 0; i < 3; i++)
        values[i] = triangle->edges[i][0] * x + triangle->edges[i][1] * y + triangle->edges[i][2];
    double scale = 1 / (values[0] + values[1] + values[2]);
    return vec3_make((float)(values[0] * scale), (float)(values[1] * scale), (float)(values[2] * scale));
}

void frame_draw(frame *view, const frame_triangle *triangle, uint32_t owner, uint32_t part,
                frame_filter *filter, const void *context)
{
    for (uint32_t y = triangle->top; y < triangle->bottom; y++) {
        double left = -INFINITY;
        double right = INFINITY;
        double slope = 0;
        double start = 0;
        for (int i = 0; i < 3; i++) {
            double rise = triangle->edges[i][0];
            double level = triangle->edges[i][1] * y + triangle->edges[i][2];
            if (rise > 0)
                left = MAX(left, -level / rise);
            else if (rise < 0)
                right = MIN(right, -level / rise);
            else if (level < 0)
                right = -INFINITY;
            slope += rise;
            start += level;
        }
        uint32_t x = 0;
        uint32_t end = 0;
        if (!range_cover(left, right, view->width, &x, &end))
            continue;
        slope /= triangle->volume;
        start /= triangle->volume;
        for (frame_sample *row = view->samples + (size_t)y * view->width; x < end; x++) {
            float nearness = (float)(start + slope * x);
            if (nearness > row[x].nearness && (!filter || filter(triangle, x, y, context)))
                row[x] = (frame_sample){nearness, owner, part};
        }
    }
}

void frame_draw_sphere(frame *view, vec3 centre, float radius, uint32_t owner, uint32_t part)
{
    projected middle = point_project(view, centre);
    if (middle.depth < 2 * radius)
        return;
    vec3 offset = vec3_subtract(centre, view->camera.eye);
    double reach = radius * vec3_length(offset) / middle.depth / (middle.depth - radius) / view->step;
    vec2 place = {(float)(middle.x / middle.depth), (float)(middle.y / middle.depth)};
    uint32_t left = 0;
    uint32_t right = 0;
    uint32_t y = 0;
    uint32_t bottom = 0;
    if (!range_cover(place.x - reach, place.x + reach, view->width, &left, &right) ||
        !range_cover(place.y - reach, place.y + reach, view->height, &y, &bottom))
        return;
    for (; y < bottom; y++) {
        for (uint32_t x = left; x < right; x++) {
            vec3 direction = frame_direction(view, x, y);
            float squared_length = vec3_dot(direction, direction);
            float closest = vec3_dot(offset, direction) / squared_length;
            vec3 miss = vec3_subtract(offset, vec3_scale(direction, closest));
            float squared_half_chord = (radius * radius - vec3_dot(miss, miss)) / squared_length;
            float nearness = squared_half_chord > 0 ? 1 / (closest - sqrtf(squared_half_chord)) : 0;
            frame_sample *sample = &view->samples[(size_t)y * view->width + x];
            if (nearness > sample->nearness)
                *sample = (frame_sample){nearness, owner, part};
        }
    }
}
