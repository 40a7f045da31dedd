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

/* Returns the sign of a sample in the fourth channel. The samples go to the two halves in alternating runs of
 * `run_length`, a power of two. */
INLINE float sample_sign(uint sample, uint run_length)
{
    return sample & run_length ? -1.0F : 1.0F;
}
