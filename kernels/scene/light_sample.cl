/* What next-event estimation returns for every kind of source. */

/* In metres: a point counts as at least this far from a source, so that the inverse square stays finite. */
#define LEAST_LIGHT_DISTANCE 1e-9F

/* One sample of the light that arrives at a point. */
typedef struct light_sample {
    float3 direction; /* towards the source */
    float distance;
    float3 light; /* the irradiance on a plane that faces the source, already divided by the pdf */
} light_sample;

INLINE light_sample light_sample_none(void)
{
    light_sample none = {(float3)(0, 0, 1), 0, (float3)(0)};
    return none;
}

INLINE float3 light_sample_irradiance(const light_sample *sample, const surface_point *at)
{
    return sample->light * point_cosine(at, sample->direction);
}

/* Traces the sample's shadow ray and attenuates its light. A blocked sample is shortened to its blocker. */
INLINE void light_sample_trace_shadow(kernel_globals *kg, light_sample *sample, const surface_point *at)
{
    if (largest(light_sample_irradiance(sample, at)) <= 0) {
        *sample = light_sample_none();
        return;
    }
    ray r = ray_make(at->position, sample->direction, sample->distance, at->lod);
    sample->light *= trace_transmittance(kg, &r, true);
    sample->distance = r.end;
}
