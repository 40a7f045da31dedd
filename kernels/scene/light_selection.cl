/* Next-event estimation for suns and lamps: selects which of them a point samples. */

/* Takes one sample of the lamps' direct light that lies outside their near radii, which a texel's direct term
 * leaves out. */
INLINE light_sample far_lamps_sample(kernel_globals *kg, const surface_point *at, float2 random)
{
    selection selected = light_tree_select(kg->lamp_nodes, at, SELECT_FAR, random.x);
    if (selected.index == NONE || !(kg->lights[selected.index].flags & LIGHT_IS_DIRECT))
        return light_sample_none();
    __global const light_record *lamp = kg->lights + selected.index;
    light_sample sample = light_sample_shadowed(kg, lamp, at, (float2)(selected.random, random.y));
    sample.light *= (1 - light_near_share(lamp, at->position)) / selected.probability;
    return sample;
}

/* The MIS weights between the guide and the light tree assume that the tree selects the guided lamp with this
 * probability. That saves a walk up the tree, and any value is unbiased. */
#define ASSUMED_TREE_PROBABILITY 0.3F

/* Selects the point's guided lamp, or else one from the light tree. The tree does not know which lamps are
 * behind walls, but the patch that supplied the guide does. The probability that is returned includes the MIS
 * weight. */
INLINE selection lamp_select(const kernel_globals *kg, const surface_point *at, selection_mode mode,
                             float random)
{
    float rest = 1 - at->guide_probability, either = at->guide_probability + rest * ASSUMED_TREE_PROBABILITY;
    if (random < at->guide_probability) {
        selection guided = {at->guided_lamp, either, random / at->guide_probability};
        return guided;
    }
    selection selected = light_tree_select(
        kg->lamp_nodes, at, mode, lesser((random - at->guide_probability) / rest, ONE_MINUS_EPSILON));
    selected.probability *= at->guide_probability > 0 && selected.index == at->guided_lamp
                                ? either / ASSUMED_TREE_PROBABILITY
                                : rest;
    return selected;
}

/* Estimates the irradiance from all suns and lamps at a vertex of a path, times their factors for bounced
 * light. It samples every sun and one lamp. */
INLINE float3 lights_estimate(kernel_globals *kg, const surface_point *at, sampler *rng)
{
    uint sun_count = kg->sources->sun_count;
    float3 sum = 0;
    for (uint i = 0; i <= sun_count && i < kg->sources->light_count; i++) {
        bool is_sun = i < sun_count;
        float2 random = !is_sun || kg->lights[i].radius > 0 ? sampler_next(rng) : (float2)(0);
        selection selected = {i, 1, random.x};
        if (!is_sun)
            selected = lamp_select(kg, at, SELECT_ANY, random.x);
        if (selected.index == NONE)
            break;
        light_sample sample =
            light_sample_shadowed(kg, kg->lights + selected.index, at, (float2)(selected.random, random.y));
        sum += light_sample_irradiance(&sample, at) *
               (kg->lights[selected.index].indirect / selected.probability);
    }
    return sum;
}
