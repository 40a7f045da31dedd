/* The mathematics of probes, for the host and the kernels alike: scalar C that is also OpenCL C 1.2.
 * In a kernel, every pointer here is to private memory. */
#ifndef PROBE_FORMULAS_H
#define PROBE_FORMULAS_H

#ifdef __OPENCL_VERSION__
#define PROBE_SQRT sqrt
#else
#include <math.h>
#include <stdbool.h>
#define PROBE_SQRT sqrtf
#endif

#define SH_COUNT 9
#define PROBE_CELL_CORNERS 8

/* A point counts as inside a box this close to it, relative to the box's coordinates, so that rounding does
 * not decide which grid lights a floor that lies on a face. */
#define PROBE_HOLD_TOLERANCE 1e-6F

/* A grid without its coefficients. Every member is 4 bytes wide, so host and device lay it out alike. */
typedef struct probe_lattice {
    float position[3], size[3];
    unsigned counts[3];
    unsigned centres; /* 1: probes in the middle of equal cells; 0: the outer ones on the box's faces */
    float intensity, falloff;
    int priority;
} probe_lattice;

/* The probes around a point, along each axis. */
typedef struct probe_cell {
    unsigned low[3], high[3];
    float fraction[3]; /* of the way from `low` to `high` */
} probe_cell;

/* How well a grid suits a point. */
typedef struct probe_claim {
    float distance; /* 0 if it holds the point */
    int priority;
    float volume;
} probe_claim;

/* The real spherical harmonics of bands 0 to 2 at a unit direction. */
static inline void sh_basis(float x, float y, float z, float basis[SH_COUNT])
{
    basis[0] = 0.282095F;
    basis[1] = 0.488603F * y;
    basis[2] = 0.488603F * z;
    basis[3] = 0.488603F * x;
    basis[4] = 1.092548F * x * y;
    basis[5] = 1.092548F * y * z;
    basis[6] = 0.315392F * (3 * z * z - 1);
    basis[7] = 1.092548F * x * z;
    basis[8] = 0.546274F * (x * x - y * y);
}

/* What each coefficient of radiance adds to the irradiance of a surface with this unit normal. */
static inline void sh_irradiance_weights(float x, float y, float z, float weights[SH_COUNT])
{
    const float pi = 3.14159265F;
    const int band_2_start = 4;
    sh_basis(x, y, z, weights);
    weights[0] *= pi;
    for (int i = 1; i < SH_COUNT; i++)
        weights[i] *= i < band_2_start ? 2 * pi / 3 : pi / 4;
}

/* NaN becomes `low`. */
static inline float probe_clamp(float value, float low, float high)
{
    return value > low ? (value < high ? value : high) : low;
}

/* Rises from 0 at t = 0 to 1 at t = 1. */
static inline float probe_smoothstep(float t)
{
    t = probe_clamp(t, 0, 1);
    return t * t * (3 - 2 * t);
}

static inline float probe_spacing(const probe_lattice *grid, int axis)
{
    unsigned count = grid->counts[axis];
    return grid->size[axis] / (float)(grid->centres || count == 1 ? count : count - 1);
}

/* Both placements are symmetric about the middle of the box. */
static inline void probe_position(const probe_lattice *grid, unsigned index, float position[3])
{
    for (int axis = 0; axis < 3; axis++) {
        unsigned count = grid->counts[axis];
        float steps = (float)(index % count) - 0.5F * (float)(count - 1);
        position[axis] = grid->position[axis] + steps * probe_spacing(grid, axis);
        index /= count;
    }
}

/* The cell that a surface reads: half a spacing along its unit normal, clamped to the outer probes. */
static inline probe_cell probe_cell_at(const probe_lattice *grid, const float point[3], const float normal[3])
{
    probe_cell cell;
    for (int axis = 0; axis < 3; axis++) {
        unsigned last = grid->counts[axis] - 1;
        float steps = (point[axis] - grid->position[axis]) / probe_spacing(grid, axis);
        float place = probe_clamp(steps + 0.5F * (normal[axis] + (float)last), 0, (float)last);
        unsigned low = (unsigned)place < last ? (unsigned)place : last;
        cell.low[axis] = low;
        cell.high[axis] = low < last ? low + 1 : last;
        cell.fraction[axis] = place - (float)low;
    }
    return cell;
}

/* The probe at one of a cell's PROBE_CELL_CORNERS corners. */
static inline unsigned probe_corner_index(const probe_lattice *grid, const probe_cell *cell, int corner)
{
    unsigned index = 0;
    for (int axis = 2; axis >= 0; axis--)
        index = index * grid->counts[axis] + ((corner >> axis) & 1 ? cell->high[axis] : cell->low[axis]);
    return index;
}

/* Its trilinear weight. */
static inline float probe_corner_weight(const probe_cell *cell, int corner)
{
    float weight = 1;
    for (int axis = 0; axis < 3; axis++)
        weight *= (corner >> axis) & 1 ? cell->fraction[axis] : 1 - cell->fraction[axis];
    return weight;
}

/* From a point to the grid's box; 0 inside. */
static inline float probe_distance(const probe_lattice *grid, const float point[3])
{
    float squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        float middle = grid->position[axis];
        float offset = point[axis] > middle ? point[axis] - middle : middle - point[axis];
        float outside = offset - 0.5F * grid->size[axis];
        float scale = grid->size[axis] + (middle > 0 ? middle : -middle);
        if (outside > PROBE_HOLD_TOLERANCE * scale)
            squared += outside * outside;
    }
    return PROBE_SQRT(squared);
}

/* What multiplies the blended irradiance, once that is clamped at 0: the intensity times the fade. */
static inline float probe_gain(const probe_lattice *grid, const float point[3])
{
    if (grid->falloff <= 0)
        return grid->intensity;
    return grid->intensity * (1 - probe_smoothstep(probe_distance(grid, point) / grid->falloff));
}

static inline probe_claim probe_claim_on(const probe_lattice *grid, const float point[3])
{
    probe_claim claim = {probe_distance(grid, point), grid->priority,
                         grid->size[0] * grid->size[1] * grid->size[2]};
    return claim;
}

/* A point uses the first grid whose claim no other beats. */
static inline bool probe_claim_beats(probe_claim claim, probe_claim other)
{
    if (claim.distance != other.distance)
        return claim.distance < other.distance;
    if (claim.priority != other.priority)
        return claim.priority > other.priority;
    return claim.volume < other.volume;
}

#endif
