/* Vectors, boxes and affine transforms. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PI 3.14159265358979323846f
/* Some system headers have their own. */
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

typedef struct vec2 {
    float x, y;
} vec2;

typedef union vec3 {
    struct {
        float x, y, z;
    };
    float axis[3];
} vec3;

typedef struct quaternion {
    float x, y, z, w;
} quaternion;

typedef struct box {
    vec3 low, high;
} box;

/* The images of the three axes, and of the origin. */
typedef struct affine {
    vec3 column[3];
    vec3 translation;
} affine;

/* The bits of positive floats are in the order of their values, and grow about as their logarithms do. */
typedef union float_bits {
    float value;
    uint32_t bits;
} float_bits;

static inline uint32_t float_to_bits(float value)
{
    return (float_bits){.value = value}.bits;
}

static inline float float_from_bits(uint32_t bits)
{
    return (float_bits){.bits = bits}.value;
}

/* Of positive values, returns the one that sorting would put at `rank`. */
float floats_select(const float *values, size_t count, size_t rank);

static inline vec3 vec3_make(float x, float y, float z)
{
    return (vec3){.axis = {x, y, z}};
}

static inline vec3 vec3_splat(float value)
{
    return vec3_make(value, value, value);
}

static inline vec3 vec3_add(vec3 a, vec3 b)
{
    return vec3_make(a.x + b.x, a.y + b.y, a.z + b.z);
}

static inline vec3 vec3_subtract(vec3 a, vec3 b)
{
    return vec3_make(a.x - b.x, a.y - b.y, a.z - b.z);
}

static inline vec3 vec3_multiply(vec3 a, vec3 b)
{
    return vec3_make(a.x * b.x, a.y * b.y, a.z * b.z);
}

static inline vec3 vec3_scale(vec3 a, float factor)
{
    return vec3_make(a.x * factor, a.y * factor, a.z * factor);
}

static inline vec3 vec3_min(vec3 a, vec3 b)
{
    return vec3_make(MIN(a.x, b.x), MIN(a.y, b.y), MIN(a.z, b.z));
}

static inline vec3 vec3_max(vec3 a, vec3 b)
{
    return vec3_make(MAX(a.x, b.x), MAX(a.y, b.y), MAX(a.z, b.z));
}

static inline float vec3_dot(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline vec3 vec3_cross(vec3 a, vec3 b)
{
    return vec3_make(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

/* In double precision, so that neither a speck's area nor a continent's leaves the range of a float. */
static inline float vec3_length(vec3 a)
{
    return (float)sqrt((double)a.x * a.x + (double)a.y * a.y + (double)a.z * a.z);
}

/* The zero vector stays zero. */
static inline vec3 vec3_normalize(vec3 a)
{
    float length = vec3_length(a);
    return length > 0 ? vec3_make(a.x / length, a.y / length, a.z / length) : a;
}

/* The largest magnitude of a component. */
static inline float vec3_largest(vec3 a)
{
    return MAX(MAX(fabsf(a.x), fabsf(a.y)), fabsf(a.z));
}

static inline bool vec3_equal(vec3 a, vec3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

/* Of a linear Rec.709 colour. */
static inline float vec3_luminance(vec3 color)
{
    return vec3_dot(color, vec3_make(0.2126F, 0.7152F, 0.0722F));
}

/* The normal of a counter-clockwise triangle, times twice its area. */
static inline vec3 triangle_cross(vec3 a, vec3 b, vec3 c)
{
    return vec3_cross(vec3_subtract(b, a), vec3_subtract(c, a));
}

static inline float vec3_sum_of_sizes(vec3 a)
{
    return fabsf(a.x) + fabsf(a.y) + fabsf(a.z);
}

static inline box box_empty(void)
{
    return (box){vec3_splat(INFINITY), vec3_splat(-INFINITY)};
}

static inline bool box_is_empty(box a)
{
    return a.low.x > a.high.x;
}

static inline box box_union(box a, box b)
{
    return (box){vec3_min(a.low, b.low), vec3_max(a.high, b.high)};
}

/* Inside out along some axis, unless they overlap. */
static inline box box_intersection(box a, box b)
{
    return (box){vec3_max(a.low, b.low), vec3_min(a.high, b.high)};
}

static inline box box_include(box a, vec3 point)
{
    return box_union(a, (box){point, point});
}

static inline box box_grow(box a, float margin)
{
    return (box){vec3_subtract(a.low, vec3_splat(margin)), vec3_add(a.high, vec3_splat(margin))};
}

static inline vec3 box_centre(box a)
{
    return vec3_scale(vec3_add(a.low, a.high), 0.5F);
}

static inline vec3 box_size(box a)
{
    return vec3_subtract(a.high, a.low);
}

static inline bool box_overlaps(box a, box b)
{
    return a.low.x <= b.high.x && b.low.x <= a.high.x && a.low.y <= b.high.y && b.low.y <= a.high.y &&
           a.low.z <= b.high.z && b.low.z <= a.high.z;
}

static inline vec3 affine_direction(const affine *transform, vec3 a)
{
    return vec3_add(vec3_add(vec3_scale(transform->column[0], a.x), vec3_scale(transform->column[1], a.y)),
                    vec3_scale(transform->column[2], a.z));
}

static inline vec3 affine_point(const affine *transform, vec3 a)
{
    return vec3_add(affine_direction(transform, a), transform->translation);
}

affine affine_identity(void);
/* Scales, then rotates, then translates. The rotation need not have unit length. */
affine affine_compose(vec3 translation, quaternion rotation, vec3 scale);
/* Applies `inner`, then `outer`. */
affine affine_multiply(const affine *outer, const affine *inner);
/* False if the transform flattens space. */
bool affine_invert(const affine *transform, affine *inverse);
bool affine_equal(const affine *a, const affine *b);
double affine_determinant(const affine *transform);
/* The lengths of the three columns. */
vec3 affine_scales(const affine *transform);
/* The unit normal, after the transform, of a surface whose normal was `normal`. */
vec3 affine_normal(const affine *transform, vec3 normal);
box affine_box(const affine *transform, box bounds);
