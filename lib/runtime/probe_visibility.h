/* What a probe can see, and the blend that leaves hidden probes out. Like probe_formulas.h, this is C and
 * OpenCL C at once. Lengths are in spacings along the grid's own axes, so that every cell is a unit cube.
 *
 * A probe keeps a few occluders, which are the planes of the surfaces around it, and an octahedral map that
 * says in which directions each of them stands. A plane is exact for a wall at any angle, however thin, and
 * in any corner. The map lets light through doors and past columns, and is interpolated, so nothing jumps. */
#ifndef PROBE_VISIBILITY_H
#define PROBE_VISIBILITY_H

#ifdef __OPENCL_VERSION__
#define PROBE_GLOBAL __global
#else
#include "probe_formulas.h"
#define PROBE_GLOBAL
#endif

/* The last occluder is no plane but an octahedron around the probe, which stands for all other surfaces. */
#define PROBE_OCCLUDERS 8
#define PROBE_PLANES (PROBE_OCCLUDERS - 1)
/* An occluder's numbers are stored as PROBE_ZERO + PROBE_UNIT * number. */
#define PROBE_ZERO 32768
#define PROBE_UNIT 8192

/* The map's vertices cut each edge of the octahedron into this many steps. */
#define PROBE_MAP_STEPS 5
#define PROBE_MAP_SIDE (2 * PROBE_MAP_STEPS + 1)
#define PROBE_MAP_SIZE 128 /* its vertices, and padding */

/* A point fades from a probe's view over this distance in front of an occluder. It is tested as far off its
 * own surface, which therefore hides nothing from it. */
#define PROBE_FADE 0.02F
/* Where the probes that a point sees in its cell weigh less than this, those within PROBE_SEARCH of the point
 * itself join in. The step along the normal may have crossed a wall, and a corner of a room may hold none of
 * a cell's probes. */
#define PROBE_AMPLE_WEIGHT 0.1F
#define PROBE_SEARCH 1.4F
#define PROBE_SEARCHED 27
/* Under this weight it sees none, and takes those that are least hidden. */
#define PROBE_LEAST_WEIGHT 1e-10F

/* Zeroed, it sees everything. */
typedef struct probe_visibility {
    /* A normal away from the probe, and a distance. Scaling both down lengthens the fade. */
    unsigned short occluders[PROBE_OCCLUDERS][4];
    unsigned char masks[PROBE_MAP_SIZE]; /* a bit for each occluder, at each vertex of the map */
} probe_visibility;

/* The probes that light a point. One may be listed more than once. */
typedef struct probe_blend {
    unsigned probes[PROBE_CELL_CORNERS + 2 * PROBE_SEARCHED];
    float weights[PROBE_CELL_CORNERS + 2 * PROBE_SEARCHED];
    float total; /* of the weights; positive */
    int count;
} probe_blend;

/* A probe that has any surface in sight has a first plane, whose stored distance is never 0. */
static inline bool probe_is_near_surface(PROBE_GLOBAL const probe_visibility *seen)
{
    return seen->occluders[0][3] != 0;
}

/* Of a mask that is not 0. The product has another number in three of its bits for each power of two, and the
 * table has the answer for each of those in an octal digit. */
static inline int probe_lowest_bit(unsigned mask)
{
    const unsigned de_bruijn = 0x1D, table = 034572610, window = 5, digit = 7;
    return (int)(table >> 3 * ((mask & (0 - mask)) * de_bruijn >> window & digit) & digit);
}

/* How far a point lies behind an occluder. `offset` is from the probe, and `length` is its 1-norm. */
static inline float probe_depth(PROBE_GLOBAL const probe_visibility *seen, int number, const float offset[3],
                                float length)
{
    PROBE_GLOBAL const unsigned short *occluder = seen->occluders[number];
    float depth = (float)(occluder[0] - PROBE_ZERO) * offset[0] +
                  (float)(occluder[1] - PROBE_ZERO) * offset[1] +
                  (float)(occluder[2] - PROBE_ZERO) * offset[2] - (float)(occluder[3] - PROBE_ZERO);
    return depth * (1.0F / PROBE_UNIT) + (number == PROBE_PLANES ? length : 0);
}

/* Returns the share of a probe's light that reaches `offset`, and gives the depth at which that is hidden. */
static inline float probe_sees(PROBE_GLOBAL const probe_visibility *seen, const float offset[3], float *depth)
{
    const float tiny = 1e-20F;
    float length = PROBE_ABS(offset[0]) + PROBE_ABS(offset[1]) + PROBE_ABS(offset[2]);
    float scale = PROBE_MAP_STEPS / (length + tiny);
    /* The half with negative z is folded outwards. */
    float fold = offset[2] < 0 ? -offset[2] : 0;
    float u = (PROBE_ABS(offset[0]) + fold) * scale, v = (PROBE_ABS(offset[1]) + fold) * scale;
    int column = u < PROBE_MAP_STEPS - 1 ? (int)u : PROBE_MAP_STEPS - 1;
    int row = v < PROBE_MAP_STEPS - 1 ? (int)v : PROBE_MAP_STEPS - 1;
    int across = offset[0] < 0 ? -1 : 1, down = offset[1] < 0 ? -PROBE_MAP_SIDE : PROBE_MAP_SIDE;
    int first = PROBE_MAP_STEPS * (PROBE_MAP_SIDE + 1) + column * across + row * down;
    u -= (float)column, v -= (float)row;
    bool is_far = u + v > 1;
    float shares[3] = {PROBE_ABS(1 - u - v), is_far ? 1 - v : u, is_far ? 1 - u : v};
    unsigned masks[3] = {seen->masks[is_far ? first + across + down : first], seen->masks[first + across],
                         seen->masks[first + down]};

    float visible = 1;
    *depth = 0;
    for (unsigned left = masks[0] | masks[1] | masks[2]; left; left &= left - 1) {
        int number = probe_lowest_bit(left);
        float behind = probe_depth(seen, number, offset, length);
        if (behind <= -PROBE_FADE)
            continue;
        /* This sum is exactly 0 where all three vertices have the occluder. */
        float open = 0;
        for (int i = 0; i < 3; i++)
            open += masks[i] >> number & 1 ? 0 : shares[i];
        visible *= open + (1 - open) * probe_clamp(-behind * (1 / PROBE_FADE), 0, 1);
        *depth = behind * (1 - open) > *depth ? behind * (1 - open) : *depth;
    }
    return visible;
}

static inline void probe_blend_add(probe_blend *blend, unsigned probe, float weight)
{
    blend->probes[blend->count] = probe, blend->weights[blend->count] = weight;
    blend->count += weight > 0;
    blend->total += weight;
}

/* Adds a cell's probes with their trilinear weights, as far as they see `eye`. */
static inline void probe_blend_cell(probe_blend *blend, const probe_lattice *grid,
                                    PROBE_GLOBAL const probe_visibility *seen, const probe_cell *cell,
                                    const float eye[3])
{
    for (int corner = 0; corner < PROBE_CELL_CORNERS; corner++) {
        unsigned index = probe_corner_index(grid, cell, corner);
        float weight = probe_corner_weight(cell, corner), offset[3], depth;
        if (seen && probe_is_near_surface(seen + index)) {
            for (int axis = 0; axis < 3; axis++)
                offset[axis] = eye[axis] - (float)(corner >> axis & 1 ? cell->high[axis] : cell->low[axis]);
            weight *= probe_sees(seen + index, offset, &depth);
        }
        probe_blend_add(blend, index, weight);
    }
}

/* Adds the probes around `eye` that see it, with weights that fall from `scale` to 0 at PROBE_SEARCH. If
 * `takes_hidden`, the others count too, and the less the deeper they are hidden. */
static inline void probe_blend_search(probe_blend *blend, const probe_lattice *grid,
                                      PROBE_GLOBAL const probe_visibility *seen, const float eye[3],
                                      float scale, bool takes_hidden)
{
    float shares[3][3];
    int first[3];
    for (int axis = 0; axis < 3; axis++) {
        float place = probe_clamp(eye[axis], 0, (float)(grid->counts[axis] - 1));
        first[axis] = (int)(place + 0.5F) - 1;
        for (int i = 0; i < 3; i++) {
            float share = probe_clamp(1 - PROBE_ABS(place - (float)(first[axis] + i)) / PROBE_SEARCH, 0, 1);
            shares[axis][i] = (unsigned)(first[axis] + i) < grid->counts[axis] ? share * share : 0;
        }
    }
    for (int i = 0; i < PROBE_SEARCHED; i++) {
        float weight = scale * shares[0][i % 3] * shares[1][i / 3 % 3] * shares[2][i / 3 / 3];
        if (weight <= 0)
            continue;
        int x = first[0] + i % 3, y = first[1] + i / 3 % 3, z = first[2] + i / 3 / 3;
        unsigned index = (unsigned)x + grid->counts[0] * ((unsigned)y + grid->counts[1] * (unsigned)z);
        float offset[3] = {eye[0] - (float)x, eye[1] - (float)y, eye[2] - (float)z}, depth;
        float visible = probe_sees(seen + index, offset, &depth);
        float near = PROBE_FADE / (PROBE_FADE + probe_clamp(depth, 0, 2));
        probe_blend_add(blend, index, weight * (takes_hidden ? near * near * near * near : visible));
    }
}

/* Finds the probes that light a surface at `point`, as they are seen from `seen_from` on it. `seen` has an
 * entry for each of the grid's probes, or is null for the plain blend. */
static inline void probe_blend_at(probe_blend *blend, const probe_lattice *grid,
                                  PROBE_GLOBAL const probe_visibility *seen, const float point[3],
                                  const float seen_from[3], const float normal[3])
{
    float facing[3], place[3], eye[3], moved[3];
    probe_turn(grid, normal, -1, facing);
    probe_place(grid, point, place);
    probe_place(grid, seen_from, eye);
    for (int axis = 0; axis < 3; axis++) {
        moved[axis] = place[axis] + 0.5F * facing[axis];
        eye[axis] += PROBE_FADE * facing[axis];
    }
    blend->count = 0, blend->total = 0;
    probe_cell cell = probe_cell_at(grid, moved);
    probe_blend_cell(blend, grid, seen, &cell, eye);
    for (int pass = 0; pass < 2 && seen; pass++) {
        float lacking = (pass == 0 ? PROBE_AMPLE_WEIGHT : PROBE_LEAST_WEIGHT) - blend->total;
        if (lacking > 0)
            probe_blend_search(blend, grid, seen, eye, lacking, pass == 1);
    }
}

#endif
