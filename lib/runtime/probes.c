/* The probe look-up. */
#include "lumel_runtime.h"

#include "probe_formulas.h"

static probe_lattice lattice_of(const lumel_probe_grid *grid)
{
    probe_lattice lattice = {.centres = grid->placement == LUMEL_PLACEMENT_CENTRES,
                             .intensity = grid->intensity,
                             .falloff = grid->falloff,
                             .priority = grid->priority};
    for (int axis = 0; axis < 3; axis++) {
        lattice.position[axis] = grid->position[axis];
        lattice.size[axis] = grid->size[axis];
        lattice.counts[axis] = grid->counts[axis];
    }
    return lattice;
}

lumel_probe_grid lumel_probe_grid_defaults(void)
{
    return (lumel_probe_grid){
        .size = {1, 1, 1}, .counts = {2, 2, 2}, .intensity = 1, .stride = LUMEL_PROBE_FLOATS};
}

void lumel_probe_position(const lumel_probe_grid *grid, uint32_t index, float position[3])
{
    probe_lattice lattice = lattice_of(grid);
    probe_position(&lattice, index, position);
}

void lumel_probe_irradiance(const float sh[LUMEL_PROBE_FLOATS], const float normal[3], float irradiance[3])
{
    float weights[SH_COUNT];
    sh_irradiance_weights(normal[0], normal[1], normal[2], weights);
    for (int channel = 0; channel < 3; channel++) {
        float sum = 0;
        for (int i = 0; i < SH_COUNT; i++)
            sum += weights[i] * sh[3 * i + channel];
        irradiance[channel] = sum > 0 ? sum : 0;
    }
}

const lumel_probe_grid *lumel_probes_choose(const lumel_probe_grid *grids, size_t count, const float point[3])
{
    const lumel_probe_grid *chosen = NULL;
    probe_claim best = {0};
    for (size_t i = 0; i < count; i++) {
        probe_lattice lattice = lattice_of(&grids[i]);
        probe_claim claim = probe_claim_on(&lattice, point);
        if (!chosen || probe_claim_beats(claim, best)) {
            chosen = &grids[i];
            best = claim;
        }
    }
    return chosen;
}

void lumel_probes_sample(const lumel_probe_grid *grids, size_t count, const float point[3],
                         const float normal[3], float irradiance[3])
{
    float blend[LUMEL_PROBE_FLOATS] = {0};
    const lumel_probe_grid *grid = lumel_probes_choose(grids, count, point);
    if (grid) {
        probe_lattice lattice = lattice_of(grid);
        probe_cell cell = probe_cell_at(&lattice, point, normal);
        float gain = probe_gain(&lattice, point);
        for (int corner = 0; corner < PROBE_CELL_CORNERS; corner++) {
            const float *sh = grid->sh + grid->stride * probe_corner_index(&lattice, &cell, corner);
            float weight = gain * probe_corner_weight(&cell, corner);
            for (int i = 0; i < LUMEL_PROBE_FLOATS; i++)
                blend[i] += weight * sh[i];
        }
    }
    lumel_probe_irradiance(blend, normal, irradiance);
}
