/* One interface to next-event estimation for the two kinds of source that a ray can also hit. */

enum {
    EMISSION_EMITTERS,
    EMISSION_ENVIRONMENT,
    EMISSION_KINDS
};

/* Returns whether next-event estimation samples this kind. It skips an environment of one colour, for which
 * BSDF sampling already has the ideal pdf. */
INLINE bool emission_is_sampled(const kernel_globals *kg, uint kind)
{
    return kind == EMISSION_ENVIRONMENT ? kg->sources->environment.first_pixel : kg->sources->has_emitters;
}

INLINE light_sample emission_sample_unshadowed(const kernel_globals *kg, uint kind, const surface_point *at,
                                               float2 random, float nee_ratio)
{
    return kind == EMISSION_ENVIRONMENT ? environment_sample(kg, at, random, nee_ratio)
                                        : emitters_sample(kg, at, random, nee_ratio);
}

INLINE light_sample emission_sample_shadowed(kernel_globals *kg, uint kind, const surface_point *at,
                                             float2 random, float nee_ratio)
{
    light_sample sample = emission_sample_unshadowed(kg, kind, at, random, nee_ratio);
    light_sample_trace_shadow(kg, &sample, at);
    return sample;
}
