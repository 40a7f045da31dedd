/* Blurs the solver's result over neighbouring patches, which hides the error of each patch's few links. */

/* In patch sizes: the radius of the blur. */
#define SMOOTHING_RADIUS 3.0F
/* A neighbour has a quarter of its weight if the squared difference in light is this many times its variance.
 * Noise is blurred that way, and a real step is not. */
#define EDGE_VARIANCES 5.0F
/* The light that does not come from other patches is taken to have this relative noise. */
#define SOURCE_NOISE 0.3F
/* A smoothed value is kept until it is wrong by this fraction, so that no texel is reviewed for a change that
 * nobody could see. The solve's own tolerance applies if that is coarser, and settling then shows the rest.
 */
#define SMOOTHING_TOLERANCE 0.001F

/* Returns the irradiance of a patch that belongs to a texel's bounce term, and its openness. */
INLINE float4 patch_bounce_term(const kernel_globals *kg, uint patch)
{
    __global const patch_light *record = kg->patch_lights + patch;
    return (float4)(load3(record->far_lamp_light) + patch_indirect_light(record),
                    kg->link_summaries[patch].openness);
}

INLINE float patch_variance(const kernel_globals *kg, uint patch)
{
    __global const patch_light *record = kg->patch_lights + patch;
    float sources = sum3(load3(record->far_lamp_light) + load3(record->emitted_light));
    return record->variance + square(lesser(SOURCE_NOISE * sources, LARGEST_SQUARED));
}

/* Returns whether the smoothed value has changed. Patches that no texel reads are skipped. */
INLINE bool patch_smooth(const kernel_globals *kg, uint patch, sweep_record sweep)
{
    __global const patch_record *record = kg->patches + patch;
    __global const instance_record *instance = patch_instance(kg, patch);
    if (instance->first_block == NONE || patch - instance->first_patch >= instance->mesh_patch_count)
        return false;

    __global const word *neighbours = patch_mesh_patch(kg, patch)->neighbours;
    float4 sum = patch_bounce_term(kg, patch), total = 1;
    float own = sum3(sum.xyz), variance = patch_variance(kg, patch) + TINY;
    for (uint mask = kg->link_summaries[patch].flags / PATCH_FIRST_NEIGHBOUR; mask; mask &= mask - 1) {
        uint other = instance->first_patch + neighbours[LOWEST_BIT(mask)];
        float weight = patch_weight(kg->patches + other, load3(record->position), load3(record->normal),
                                    SMOOTHING_RADIUS * instance->patch_size);
        float4 term = patch_bounce_term(kg, other);
        float step = square(sum3(term.xyz) - own) / (EDGE_VARIANCES * (variance + patch_variance(kg, other)));
        float4 weights = (float4)((float3)(weight / square(1 + step)), weight);
        sum += term * weights, total += weights;
    }
    sum /= total;
    float4 before = kg->smoothed[patch];
    float tolerance = greater(SMOOTHING_TOLERANCE, sweep.tolerance);
    if (!light_differs(kg, sum.xyz, before.xyz, tolerance) && square(sum.w - before.w) <= square(tolerance))
        return false;
    kg->write.smoothed[patch] = sum;
    return true;
}

INLINE void patch_report(const kernel_globals *kg, uint patch, bool is_visible)
{
    __global group_report *report = kg->write.group_reports + patch / LANES;
    lanes_set_bits(&report->has_changed, 1);
    if (is_visible)
        JOB_OR(report->visible_changes + patch % LANES / 32, 1U << patch % 32);
}

/* Smooths the groups that this solve has changed, and reports each of them to the host.
 *
 * Reads: groups, districts, patches, link_summaries, film, patch_lights.
 * Writes: group_reports, smoothed. */
KERNEL(smooth_patches, sweep_job, GROUP_SIZE)
{
    EACH_PATCH_WHERE(district->changed_at == launch.sweep.solve,
                     kg->groups[group].changed_at == launch.sweep.solve,
                     patch_report(kg, patch, patch_smooth(kg, patch, launch.sweep)));
}
