/* The mathematics of probes, for the host and the kernels alike: scalar C that is also OpenCL C 1.2.
 * In a kernel, every pointer here is to private memory. */
#ifndef PROBE_FORMULAS_H
#define PROBE_FORMULAS_H

#ifdef __OPENCL_VERSION__
#define PROBE_SQRT sqrt
#define PROBE_ABS fabs
#else
#include <math.h>
#include <stdbool.h>
#define PROBE_SQRT sqrtf
#define PROBE_ABS fabsf
#endif

#define SH_COUNT 9
#define PROBE_CELL_CORNERS 8

/* A point counts as inside a box this close to it, relative to the box's coordinates, so that rounding does
 * not decide which grid lights a floor that lies on a face. */
#define PROBE_HOLD_TOLERANCE 1e-6F

/* A grid without its coefficients. Every member is 4 bytes wide, so host and device lay it out alike. */
typedef struct probe_lattice {
    float position[3], size[3];
    float rotation[4]; /* a unit quaternion; or zero, for none */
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

/* The quaternion may have any length. */
static inline void probe_set_rotation(probe_lattice *grid, const float rotation[4])
{
    float most = 0, squared = 0;
    if (rotation[0] == 0 && rotation[1] == 0 && rotation[2] == 0)
        return;
    for (int i = 0; i < 4; i++)
        most = PROBE_ABS(rotation[i]) > most ? PROBE_ABS(rotation[i]) : most;
    for (int i = 0; i < 4; i++)
        squared += rotation[i] / most * (rotation[i] / most);
    for (int i = 0; i < 4; i++)
        grid->rotation[i] = rotation[i] / most / PROBE_SQRT(squared);
}

/* Turns a vector from the grid's axes to the world's if `way` is 1, and back if it is -1. */
static inline void probe_turn(const probe_lattice *grid, const float vector[3], float way, float turned[3])
{
    float x = grid->rotation[0], y = grid->rotation[1], z = grid->rotation[2], w = way * grid->rotation[3];
    turned[0] = vector[0], turned[1] = vector[1], turned[2] = vector[2];
    if (x == 0 && y == 0 && z == 0)
        return;
    float cross[3] = {y * vector[2] - z * vector[1], z * vector[0] - x * vector[2],
                      x * vector[1] - y * vector[0]};
    turned[0] += 2 * (w * cross[0] + y * cross[2] - z * cross[1]);
    turned[1] += 2 * (w * cross[1] + z * cross[0] - x * cross[2]);
    turned[2] += 2 * (w * cross[2] + x * cross[1] - y * cross[0]);
}

/* In metres from the middle of the box, along the grid's axes. */
static inline void probe_offset(const probe_lattice *grid, const float point[3], float offset[3])
{
    float apart[3] = {point[0] - grid->position[0], point[1] - grid->position[1],
                      point[2] - grid->position[2]};
    probe_turn(grid, apart, -1, offset);
}

static inline float probe_spacing(const probe_lattice *grid, int axis)
{
    unsigned count = grid->counts[axis];
    return grid->size[axis] / (float)(grid->centres || count == 1 ? count : count - 1);
}

/* Both placements are symmetric about the middle of the box. */
static inline void probe_position(const probe_lattice *grid, unsigned index, float position[3])
{
    float offset[3];
    for (int axis = 0; axis < 3; axis++) {
        unsigned count = grid->counts[axis];
        offset[axis] = ((float)(index % count) - 0.5F * (float)(count - 1)) * probe_spacing(grid, axis);
        index /= count;
    }
    probe_turn(grid, offset, 1, position);
    for (int axis = 0; axis < 3; axis++)
        position[axis] += grid->position[axis];
}

/* A point's place in a grid is in spacings from the first probe, along the grid's axes. */
static inline void probe_place(const probe_lattice *grid, const float point[3], float place[3])
{
    probe_offset(grid, point, place);
    for (int axis = 0; axis < 3; axis++)
        place[axis] = place[axis] / probe_spacing(grid, axis) + 0.5F * (float)(grid->counts[axis] - 1);
}

/* The cell around a place, which is clamped to the outer probes. */
static inline probe_cell probe_cell_at(const probe_lattice *grid, const float unclamped[3])
{
    probe_cell cell;
    for (int axis = 0; axis < 3; axis++) {
        unsigned last = grid->counts[axis] - 1;
        float place = probe_clamp(unclamped[axis], 0, (float)last);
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
    float squared = 0, offset[3];
    float remoteness =
        PROBE_ABS(grid->position[0]) + PROBE_ABS(grid->position[1]) + PROBE_ABS(grid->position[2]);
    probe_offset(grid, point, offset);
    for (int axis = 0; axis < 3; axis++) {
        float outside = PROBE_ABS(offset[axis]) - 0.5F * grid->size[axis];
        float scale = grid->size[axis] + remoteness;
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
