/* The probe look-up. */
#include "lumel_runtime.h"

#include "probe_visibility.h"

_Static_assert(sizeof(lumel_probe_visibility) == sizeof(probe_visibility), "the two are one record");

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

static void coefficients_add(float sum[LUMEL_PROBE_FLOATS], const lumel_probe_grid *grid, unsigned probe,
                             float weight)
{
    const float *sh = grid->sh + grid->stride * probe;
    for (int i = 0; i < LUMEL_PROBE_FLOATS; i++)
        sum[i] += weight * sh[i];
}

/* Returns whether a grid suits the point better than those before it, whose claim is `best`. */
static bool claim_wins(const probe_lattice *lattice, const float point[3], bool is_first, probe_claim *best)
{
    probe_claim claim = probe_claim_on(lattice, point);
    if (!is_first && !probe_claim_beats(claim, *best))
        return false;
    *best = claim;
    return true;
}

const lumel_probe_grid *lumel_probes_choose(const lumel_probe_grid *grids, size_t count, const float point[3])
{
    const lumel_probe_grid *chosen = NULL;
    probe_claim best = {0};
    for (size_t i = 0; i < count; i++) {
        probe_lattice lattice = lattice_of(&grids[i]);
        if (claim_wins(&lattice, point, i == 0, &best))
            chosen = &grids[i];
    }
    return chosen;
}

void lumel_probes_sample(const lumel_probe_grid *grids, size_t count, const float point[3],
                         const float normal[3], float irradiance[3])
{
    float sum[LUMEL_PROBE_FLOATS] = {0};
    const lumel_probe_grid *grid = lumel_probes_choose(grids, count, point);
    if (grid) {
        probe_lattice lattice = lattice_of(grid);
        float gain = probe_gain(&lattice, point), place[3];
        probe_place(&lattice, point, place);
        for (int axis = 0; axis < 3; axis++)
            place[axis] += 0.5F * normal[axis];
        probe_cell cell = probe_cell_at(&lattice, place);
        for (int corner = 0; corner < PROBE_CELL_CORNERS; corner++)
            coefficients_add(sum, grid, probe_corner_index(&lattice, &cell, corner),
                             gain * probe_corner_weight(&cell, corner));
    }
    lumel_probe_irradiance(sum, normal, irradiance);
}

static probe_lattice volume_lattice(const lumel_probe_volume *volume)
{
    probe_lattice lattice = lattice_of(&volume->grid);
    probe_set_rotation(&lattice, volume->rotation);
    return lattice;
}

lumel_probe_volume lumel_probe_volume_defaults(void)
{
    return (lumel_probe_volume){.grid = lumel_probe_grid_defaults(), .rotation = {0, 0, 0, 1}};
}

void lumel_volume_position(const lumel_probe_volume *volume, uint32_t index, float position[3])
{
    probe_lattice lattice = volume_lattice(volume);
    probe_position(&lattice, index, position);
}

const lumel_probe_volume *lumel_volumes_choose(const lumel_probe_volume *volumes, size_t count,
                                               const float point[3])
{
    const lumel_probe_volume *chosen = count ? volumes : NULL;
    probe_claim best = {0};
    for (size_t i = 0; i < count && count > 1; i++) {
        probe_lattice lattice = volume_lattice(&volumes[i]);
        if (claim_wins(&lattice, point, i == 0, &best))
            chosen = &volumes[i];
    }
    return chosen;
}

void lumel_volumes_sample(const lumel_probe_volume *volumes, size_t count, const float point[3],
                          const float normal[3], float irradiance[3])
{
    float sum[LUMEL_PROBE_FLOATS] = {0};
    const lumel_probe_volume *volume = lumel_volumes_choose(volumes, count, point);
    if (volume) {
        probe_lattice lattice = volume_lattice(volume);
        probe_blend blend;
        probe_blend_at(&blend, &lattice, (const probe_visibility *)volume->visibility, point, point, normal);
        float gain = probe_gain(&lattice, point);
        for (int i = 0; i < blend.count; i++)
            coefficients_add(sum, &volume->grid, blend.probes[i], gain * (blend.weights[i] / blend.total));
    }
    lumel_probe_irradiance(sum, normal, irradiance);
}
