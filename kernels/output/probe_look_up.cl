/* Lights texels from the probe grids, in place of their own paths. */

/* A texel averages this many look-ups over its footprint, which antialiases the borders between grids. */
#define LOOK_UPS_PER_TEXEL 16

/* Returns the irradiance at a point, from the probes of the grid that suits it best that see `sampled_at`.
 * A texel's footprint may reach through a wall, where its sample point does not. */
INLINE float3 grids_look_up(const kernel_globals *kg, uint grid_count, float3 position, float3 sampled_at,
                            float3 normal)
{
    float point[3] = {position.x, position.y, position.z}, facing[3] = {normal.x, normal.y, normal.z};
    grid_record grid = kg->grids[0];
    for (uint i = 1; i < grid_count; i++) {
        grid_record other = kg->grids[i];
        if (probe_claim_beats(probe_claim_on(&other.lattice, point), probe_claim_on(&grid.lattice, point)))
            grid = other;
    }

    float weights[SH_COUNT];
    sh_irradiance_weights(normal.x, normal.y, normal.z, weights);
    float seen_from[3] = {sampled_at.x, sampled_at.y, sampled_at.z};
    probe_blend blend;
    probe_blend_at(&blend, &grid.lattice, kg->grid_visibility + grid.first_probe, point, seen_from, facing);
    float3 sum = 0;
    for (int entry = 0; entry < blend.count; entry++) {
        __global const harmonics *light = kg->grid_light + grid.first_probe + blend.probes[entry];
        float share = blend.weights[entry] / blend.total;
        for (int i = 0; i < SH_COUNT; i++)
            sum += load3(light->coefficients[i]) * (weights[i] * share);
    }
    return GREATER(sum, (float3)(0)) * probe_gain(&grid.lattice, point);
}

/* Shows the probes' light as the bounce term of a block.
 *
 * Reads: texels, statuses, grid_visibility, film_slots, grids, grid_light.
 * Writes: shown. */
KERNEL(look_up_probes, look_up_job, LANES)
{
    uint texel = job->block * LANES + lane;
    if (!texel_is_sampled(kg, texel))
        return;
    float3 normal = normal_unpack(kg->texels[texel].normal), sum = 0;
    for (uint i = 0; i < LOOK_UPS_PER_TEXEL; i++) {
        float2 lattice =
            (float2)(((float)i + 0.5F) / LOOK_UPS_PER_TEXEL, fraction(0.5F + (float)i * GOLDEN_TURN));
        sum += grids_look_up(kg, job->grid_count, texel_jitter(kg->texels + texel, lattice),
                             load3(kg->texels[texel].position), normal);
    }
    kg->write.shown[texel_cell(kg, texel)] = store3(sum / LOOK_UPS_PER_TEXEL);
}
