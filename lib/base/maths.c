#include "base/maths.h"

affine affine_identity(void)
{
    return (affine){.column = {vec3_make(1, 0, 0), vec3_make(0, 1, 0), vec3_make(0, 0, 1)}};
}

affine affine_compose(vec3 translation, quaternion rotation, vec3 scale)
{
    double x = rotation.x;
    double y = rotation.y;
    double z = rotation.z;
    double w = rotation.w;
    double norm = x * x + y * y + z * z + w * w;
    double s = norm > 0 ? 2 / norm : 0;
    double columns[3][3] = {{1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)},
                            {s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)},
                            {s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)}};
    affine result = {.translation = translation};
    for (int column = 0; column < 3; column++)
        for (int row = 0; row < 3; row++)
            result.column[column].axis[row] = (float)(columns[column][row] * scale.axis[column]);
    return result;
}

affine affine_multiply(const affine *outer, const affine *inner)
{
    affine result = {.translation = affine_point(outer, inner->translation)};
    for (int column = 0; column < 3; column++)
        result.column[column] = affine_direction(outer, inner->column[column]);
    return result;
}

static double affine_cofactor(const affine *transform, int column, int row)
{
    const float *a = transform->column[(column + 1) % 3].axis;
    const float *b = transform->column[(column + 2) % 3].axis;
    return (double)a[(row + 1) % 3] * b[(row + 2) % 3] - (double)a[(row + 2) % 3] * b[(row + 1) % 3];
}

bool affine_equal(const affine *a, const affine *b)
{
    return vec3_equal(a->column[0], b->column[0]) && vec3_equal(a->column[1], b->column[1]) &&
           vec3_equal(a->column[2], b->column[2]) && vec3_equal(a->translation, b->translation);
}

double affine_determinant(const affine *transform)
{
    double sum = 0;
    for (int row = 0; row < 3; row++)
        sum += transform->column[0].axis[row] * affine_cofactor(transform, 0, row);
    return sum;
}

bool affine_invert(const affine *transform, affine *inverse)
{
    double determinant = affine_determinant(transform);
    if (determinant == 0)
        return false;
    affine result;
    for (int row = 0; row < 3; row++) {
        double shift = 0;
        for (int column = 0; column < 3; column++) {
            double entry = affine_cofactor(transform, row, column) / determinant;
            result.column[column].axis[row] = (float)entry;
            shift -= entry * transform->translation.axis[column];
        }
        result.translation.axis[row] = (float)shift;
    }
    *inverse = result;
    return true;
}

vec3 affine_scales(const affine *transform)
{
    return vec3_make(vec3_length(transform->column[0]), vec3_length(transform->column[1]),
                     vec3_length(transform->column[2]));
}

vec3 affine_normal(const affine *transform, vec3 normal)
{
    vec3 result = vec3_splat(0);
    for (int column = 0; column < 3; column++)
        for (int row = 0; row < 3; row++)
            result.axis[row] += (float)(affine_cofactor(transform, column, row) * normal.axis[column]);
    return vec3_scale(vec3_normalize(result), affine_determinant(transform) < 0 ? -1 : 1);
}

box affine_box(const affine *transform, box bounds)
{
    if (box_is_empty(bounds))
        return bounds;
    box result = {transform->translation, transform->translation};
    for (int column = 0; column < 3; column++) {
        vec3 a = vec3_scale(transform->column[column], bounds.low.axis[column]);
        vec3 b = vec3_scale(transform->column[column], bounds.high.axis[column]);
        result.low = vec3_add(result.low, vec3_min(a, b));
        result.high = vec3_add(result.high, vec3_max(a, b));
    }
    return result;
}

/* This is a radix selection, which finds the value's bits a byte at a time. */
float floats_select(const float *values, size_t count, size_t rank)
{
    uint32_t found = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        size_t counts[UINT8_MAX + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = float_to_bits(values[i]);
            counts[bits >> shift & UINT8_MAX] += (bits ^ found) >> shift <= UINT8_MAX;
        }
        uint32_t byte = 0;
        for (; rank >= counts[byte]; byte++)
            rank -= counts[byte];
        found |= byte << shift;
    }
    return float_from_bits(found);
}
