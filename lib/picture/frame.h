/* Finds what a camera sees at each sample of a grid. Triangles are tested as cones from the eye, so they need
 * no clipping, and those that share an edge leave no gap. */
#pragma once

#include "base/maths.h"

#include <stdint.h>

#define FRAME_NOTHING UINT32_MAX

typedef struct picture_camera {
    vec3 eye;
    vec3 right, up, forward;
    float spread; /* the tangent of half the vertical field */
} picture_camera;

typedef struct frame_sample {
    float nearness; /* 1 over the depth; 0: nothing */
    uint32_t owner; /* or FRAME_NOTHING */
    uint32_t part;
} frame_sample;

typedef struct frame {
    picture_camera camera;
    uint32_t width, height;
    float step; /* between samples, on the plane at depth 1 */
    frame_sample *samples;
} frame;

/* For each corner, a function a x + b y + c of a sample's column and row that is positive on the corner's
 * side of the opposite edge. Their sum is the sample's nearness times `volume`. */
typedef struct frame_triangle {
    double edges[3][3];
    double volume;
    bool is_clockwise;
    uint32_t top, bottom; /* the rows that it may cover; bottom is exclusive */
} frame_triangle;

/* Says whether a triangle is there at a sample, or has a hole. */
typedef bool frame_filter(const frame_triangle *triangle, uint32_t x, uint32_t y, const void *context);

picture_camera picture_camera_aim(vec3 eye, vec3 target, float vertical_field);

frame frame_create(uint32_t width, uint32_t height);
void frame_free(frame *view);
/* Empties the frame too. */
void frame_aim(frame *view, picture_camera camera);
/* The direction of a sample, with depth 1. */
vec3 frame_direction(const frame *view, uint32_t x, uint32_t y);

/* False if the box is wholly beyond one side of the view. */
bool frame_may_show(const frame *view, box bounds);
/* False if the triangle covers no sample. */
bool frame_project(const frame *view, const vec3 corners[3], frame_triangle *triangle);
/* The weights of the triangle's corners at a sample. */
vec3 frame_weights(const frame_triangle *triangle, uint32_t x, uint32_t y);
/* `filter` may be NULL. */
void frame_draw(frame *view, const frame_triangle *triangle, uint32_t owner, uint32_t part,
                frame_filter *filter, const void *context);
void frame_draw_sphere(frame *view, vec3 centre, float radius, uint32_t owner, uint32_t part);
