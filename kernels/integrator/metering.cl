/* Meters the preview, from which the host measures white and the noise floor. */

/* Adds the luminance of some of a block's open texels to their totals. It does not read the film, so it also
 * sees a style that is not sampled there.
 *
 * Reads: texels, statuses, bindings, smoothed.
 * Writes: metered_light. */
KERNEL(meter_texels, metering_job, LANES)
{
    uint texel = job->block * LANES + lane;
    /* The stride runs along the diagonals, so that it meets every row and column. */
    if ((lane + lane / BLOCK_SIDE) % job->stride != 0 || kg->statuses[texel].state <= STATE_BURIED)
        return;
    const direct_samples centre = {0, 1, 0, 1, true};
    direct_sums sums = texel_direct(kg, texel, centre);
    kg->write.metered_light[job->first_total + lane / job->stride] +=
        luminance(sums.light.xyz + texel_preview(kg, texel).xyz);
}
