/* The environment: one colour, or an equirectangular image whose centre lies towards +X. Both BSDF samples
 * and next-event estimation find an image's light, so MIS weighs them. `nee_ratio` is the number of
 * next-event samples that a point takes for each BSDF sample. */

INLINE float3 environment_pixel(const kernel_globals *kg, uint column, uint row)
{
    __global const environment_record *environment = &kg->sources->environment;
    return GREATER(
        pixel_read(kg, environment->first_pixel, environment->flags, row * environment->width + column).xyz,
        (float3)(0));
}

/* Returns the radiance for a BSDF sample from `from` that has left the scene, times its MIS weight. */
SHARED float3 environment_evaluate(const kernel_globals *kg, const surface_point *from, float3 direction,
                                   float nee_ratio)
{
    __global const environment_record *environment = &kg->sources->environment;
    if (!environment->first_pixel)
        return load3(environment->color);
    float u = fraction(atan2(direction.z, direction.x) / (2 * PI) + 1.5F + environment->turn);
    float v = atan2(sqrt(square(direction.x) + square(direction.z)), direction.y) / PI;
    float3 pixel = environment_pixel(kg, min((uint)(u * (float)environment->width), environment->width - 1),
                                     min((uint)(v * (float)environment->height), environment->height - 1));
    return load3(environment->color) * pixel *
           power_heuristic(bsdf_pdf(from, direction), nee_ratio * luminance(pixel) / environment->integral);
}

/* Returns the first entry of a cumulative distribution that exceeds `random`, and rescales that number to its
 * position within the entry's interval. */
INLINE uint cdf_sample(__global const float *cdf, uint count, float *random)
{
    uint low = 0, high = count - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (cdf[middle] > *random)
            high = middle;
        else
            low = middle + 1;
    }
    float before = low ? cdf[low - 1] : 0.0F;
    *random = saturate((*random - before) / greater(cdf[low] - before, 1e-18F));
    return low;
}

/* Samples the image in proportion to its luminance, without a shadow ray. `environment_cdf` holds the
 * marginal distribution of the rows, and then the conditional one of each row. */
SHARED light_sample environment_sample(const kernel_globals *kg, const surface_point *at, float2 random,
                                       float nee_ratio)
{
    __global const environment_record *environment = &kg->sources->environment;
    float down = random.x, across = random.y;
    uint row = cdf_sample(kg->environment_cdf, environment->height, &down);
    uint column = cdf_sample(kg->environment_cdf + environment->height + row * environment->width,
                             environment->width, &across);
    float y = mix(cospi((float)row / (float)environment->height),
                  cospi((float)(row + 1) / (float)environment->height), down);
    float2 around = circle_point(
        fraction(((float)column + across) / (float)environment->width + 1.5F - environment->turn));
    around *= sqrt(greater(1 - y * y, 0.0F));

    float3 pixel = environment_pixel(kg, column, row), direction = (float3)(around.x, y, around.y);
    float pdf = luminance(pixel) / environment->integral;
    if (!(pdf > 0))
        return light_sample_none();
    float weight = power_heuristic(nee_ratio * pdf, bsdf_pdf(at, direction));
    light_sample sample = {direction, FAR_AWAY, load3(environment->color) * pixel * (weight / pdf)};
    return sample;
}
