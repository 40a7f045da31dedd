/* Accumulates samples into the film's running means.
 *
 * The means in `direct`, `bounce` and `cache` have four channels. The first three are irradiance. The fourth
 * is the luminance of one half of the samples less that of the other half, which estimates the mean's
 * noise. */

/* Returns the cell that holds a texel's light in this style's film, or NONE if its block has no slot. */
INLINE uint texel_cell(const kernel_globals *kg, uint texel)
{
    uint slot = kg->film_slots[texel / LANES];
    return slot == NONE ? NONE : slot * LANES + texel % LANES;
}

/* Returns the weight with which a batch of `count` samples enters a mean that has `before` of them. */
INLINE float batch_weight(const kernel_globals *kg, uint before, uint count)
{
    return kg->scene->average_weight > 0 ? kg->scene->average_weight : (float)count / (float)(before + count);
}

/* Adds the sample of this number to a mean. Adding samples one by one makes the result independent of how
 * they are divided into jobs. */
INLINE float4 mean_add(const kernel_globals *kg, float4 mean, float4 value, uint sample)
{
    return mean + (value - mean) * batch_weight(kg, sample, 1);
}
