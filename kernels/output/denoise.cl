/* Denoises the bounce term along the texel graph, by first-order regression. A plane is fitted to a wide, a
 * medium and a narrow window, so gradients survive even beside a wall. Texels beyond a sharp edge of the
 * light are left out. A wider fit stands unless the next narrower one, or the texel itself, differs from it
 * by more than the measured noise explains; this keeps contact shadows. A second pass restores the energy
 * that the planes have cut off the peaks. */

/* The wide, the medium and the narrow window. */
#define SCALES 3
/* The filter's weights, by scale and by steps from the centre. Each row is roughly a Gaussian. */
__constant float SCALE_WEIGHTS[SCALES][WALK_RADIUS + 1] = {
    {1, 0.94F, 0.79F, 0.59F, 0.39F, 0.23F, 0.12F}, {1, 0.8F, 0.42F, 0.14F}, {1, 0.5F}};
/* In texels: the radius of each scale's window. */
__constant int SCALE_RADII[SCALES] = {WALK_RADIUS, 3, 1};
/* The weights of the second pass, by steps from the centre. */
__constant float BALANCE_WEIGHTS[WALK_RADIUS + 1] = {1, 1, 0.95F, 0.85F, 0.68F, 0.45F, 0.22F};
/* In variances of the narrower estimate: a squared difference above this is detail, and not noise. The
 * threshold rises as the window narrows, because the noise of fewer texels has longer tails. */
__constant float DETAIL_THRESHOLDS[SCALES] = {0, 10, 18};
/* In variances of a texel: where a whole window strays further than this from its plane, the light is curved,
 * and smaller details are kept too. */
__constant float MISFIT_THRESHOLDS[SCALES] = {1.6F, 2, 3};
/* The threshold of detail for the texel's own value. */
#define OWN_THRESHOLD 25.0F
/* Detail must also exceed this many times the variance that the window's noisiest texel adds by itself, so
 * that a firefly is not kept. */
#define FIREFLY_THRESHOLD 3.0F
/* Two rare paths in one texel can hide each other from its noise estimate. But a true peak has shoulders, so
 * a texel's rise above its window counts as noise where it is over this many times the next highest texel's.
 */
#define SHOULDER_RATIO 3.0F
/* As a fraction of the light around it: the corner of an object can make a true spike of this height. */
#define SLIGHT_SPIKE 0.5F
/* In squared texels: the regularisation that keeps a plane from tilting where its window is a thin strip. */
#define FIT_REGULARISATION 0.05F
/* As a fraction of its window's mean: a fit is never darker than this, so a steep plane cannot go
 * negative. */
#define DARKEST_FIT 0.25F
/* Roughly the sum of a window's squared weights over the sum of its weights. */
#define SQUARED_WEIGHT_RATIO 0.55F

/* The weighted sums for a least-squares plane over (x, y). The fourth channel of a value is its variance. */
typedef struct plane_sums {
    float weight, x, y, xx, xy, yy;
    float4 value, value_x, value_y;
    float squares; /* of the luminance */
} plane_sums;

/* The same sums for one column of the window, over y. */
typedef struct column_sums {
    float weight, y, yy;
    float4 value, value_y;
} column_sums;

INLINE void column_add(column_sums *sums, float4 value, float y, float weight)
{
    sums->weight += weight, sums->y += weight * y, sums->yy += weight * y * y;
    sums->value += value * weight, sums->value_y += value * (weight * y);
}

INLINE void plane_add(plane_sums *sums, const column_sums *column, float x, float weight)
{
    sums->weight += weight * column->weight, sums->y += weight * column->y, sums->yy += weight * column->yy;
    sums->x += weight * x * column->weight, sums->xx += weight * x * x * column->weight;
    sums->xy += weight * x * column->y;
    sums->value += column->value * weight, sums->value_x += column->value * (weight * x);
    sums->value_y += column->value_y * weight;
}

typedef struct plane_fit {
    float3 light;   /* at the centre of the window */
    float residual; /* the mean squared distance of the luminance from the plane */
} plane_fit;

/* Estimates the variance of a plane's value at the centre, in units of one texel's variance. It is larger
 * where the centre lies to one side of the texels that were found. */
INLINE float plane_variance(const plane_sums *sums)
{
    float scale = 1 / sums->weight, x = square(sums->x * scale), y = square(sums->y * scale);
    return SQUARED_WEIGHT_RATIO * scale * (1 + x / (sums->xx * scale - x + FIT_REGULARISATION)) *
           (1 + y / (sums->yy * scale - y + FIT_REGULARISATION));
}

/* Where the centre lies to one side of the window, the plane's tilt adds noise to its value. So the tilt is
 * shrunk as far as a texel's `variance` could explain it. */
INLINE plane_fit plane_solve(const plane_sums *sums, float variance)
{
    float scale = 1 / sums->weight, x = sums->x * scale, y = sums->y * scale;
    float xx = sums->xx * scale - x * x + FIT_REGULARISATION,
          yy = sums->yy * scale - y * y + FIT_REGULARISATION;
    float xy = sums->xy * scale - x * y;
    float3 mean = sums->value.xyz * scale;
    float3 with_x = sums->value_x.xyz * scale - mean * x, with_y = sums->value_y.xyz * scale - mean * y;
    float3 tilt = (with_x * (yy * x - xy * y) + with_y * (xx * y - xy * x)) / (xx * yy - xy * xy);
    float tilt_noise = variance * (plane_variance(sums) - SQUARED_WEIGHT_RATIO * scale),
          rise = square(luminance(magnitudes(tilt)));
    tilt *= rise / (rise + greater(tilt_noise, 0.0F) + TINY);
    float u = luminance(with_x), v = luminance(with_y);
    float residual = sums->squares * scale - square(luminance(mean)) -
                     (u * u * yy - 2 * u * v * xy + v * v * xx) / (xx * yy - xy * xy);
    plane_fit fit = {GREATER(mean - tilt, DARKEST_FIT * mean), residual};
    return fit;
}

/* The two brightest texels of a window. */
typedef struct window_peak {
    float first, second; /* luminance */
    float weight;        /* of the first */
} window_peak;

INLINE void peak_add(window_peak *peak, float light, float weight)
{
    peak->second = greater(peak->second, lesser(light, peak->first));
    peak->weight = light > peak->first ? weight : peak->weight;
    peak->first = greater(peak->first, light);
}

/* Returns the part of the brightest texel's rise above `level` that its shoulders do not explain. A slight
 * one is believed, unless single paths have made as much noise nearby. */
INLINE float peak_spike(const window_peak *peak, float level, float worst_variance)
{
    float spike = peak->first - level - SHOULDER_RATIO * greater(peak->second - level, 0.0F);
    bool is_believed = spike < SLIGHT_SPIKE * level && square(spike) > OWN_THRESHOLD * worst_variance;
    return is_believed ? 0.0F : greater(spike, 0.0F);
}

/* Texels across an edge from this luminance are left out of a window. */
typedef struct window_range {
    float centre, dispersion;
} window_range;

typedef struct window_sums {
    window_range range;
    float least, most; /* luminance */

    window_peak peaks[SCALES];
    plane_sums planes[SCALES];
    column_sums columns[SCALES];
    float worst_variances[SCALES]; /* the largest of any texel's variance times its squared weight */

    float3 moment;  /* summed at the medium scale */
    float openness; /* summed at the narrowest scale */
} window_sums;

INLINE float scale_weight(int scale, int steps)
{
    return SCALE_WEIGHTS[scale][steps < 0 ? -steps : steps];
}

INLINE void window_add_tap(const kernel_globals *kg, window_sums *sums, uint texel, int x, int y)
{
    uint cell = texel_cell(kg, texel);
    float4 value = cell == NONE ? NO_SAMPLES : kg->bounce[cell];
    if (value.x < 0)
        return;
    float light = luminance(value.xyz);
    if ((x || y) && is_light_edge(sums->range.centre, light, sums->range.dispersion))
        return;
    sums->least = lesser(sums->least, light), sums->most = greater(sums->most, light);
    value.w *= value.w;

#pragma unroll
    for (int scale = 0; scale < SCALES; scale++) {
        if (max(x * x, y * y) > SCALE_RADII[scale] * SCALE_RADII[scale])
            return;
        float weight = scale_weight(scale, x) * scale_weight(scale, y);
        column_add(&sums->columns[scale], value, (float)y, scale_weight(scale, y));
        sums->planes[scale].squares += square(light) * weight;
        sums->worst_variances[scale] = greater(sums->worst_variances[scale], value.w * weight * weight);
        if (scale > 0)
            peak_add(&sums->peaks[scale], light, weight);
        if (scale == 1 && kg->film->has_extras)
            sums->moment += load3(kg->extras[texel].bounce_moment) * weight;
        if (scale == 2 && kg->film->has_extras)
            sums->openness += kg->extras[texel].openness * weight;
    }
}

INLINE void window_end_column(window_sums *sums, int x)
{
    const column_sums empty = {0};
#pragma unroll
    for (int scale = 0; scale < SCALES; scale++) {
        plane_add(&sums->planes[scale], &sums->columns[scale], (float)x, scale_weight(scale, x));
        sums->columns[scale] = empty;
    }
}

/* Shrinks the difference between two estimates. `noise` is the variance of the narrower one, and `firefly`
 * what its noisiest texel could add. The result approaches `narrower` as the squared difference grows beyond
 * `threshold` times the noise. It also does so, as a Wiener filter would, as the wider fit's `misfit`
 * outgrows the noise. */
INLINE float3 detail_keep(float3 wider, float misfit, float3 narrower, float noise, float threshold,
                          float firefly)
{
    float3 detail = narrower - wider;
    firefly = luminance(detail) > 0 ? FIREFLY_THRESHOLD * firefly : 0.0F;
    float size = square(luminance(magnitudes(detail))), least = greater(threshold * noise, firefly);
    float kept =
        greater(size > least ? 1 - square(least / size) : 0.0F, misfit / (misfit + noise + firefly + TINY));
    return wider + detail * kept;
}

/* Returns the part of a fit's residual that a texel's variance does not explain. */
INLINE float fit_misfit(const plane_fit *fit, int scale, float variance)
{
    return greater(fit->residual - MISFIT_THRESHOLDS[scale] * variance, 0.0F);
}

INLINE float3 window_filter(const window_sums *sums, float4 own)
{
    /* A single texel's estimate of its variance is poor, so the variance is pooled over the widest window. It
     * is pooled relative to the light, so that the noise on the bright side of an edge cannot hide detail on
     * the dark side. */
    const plane_sums *widest = &sums->planes[0];
    float relative_variance = widest->value.w / greater(widest->squares, 1e-37F),
          variance = widest->value.w / widest->weight;
    plane_fit fit = plane_solve(widest, variance);
    float3 filtered = fit.light;
    float spike = 0;
#pragma unroll
    for (int scale = 1; scale < SCALES; scale++) {
        const plane_sums *narrower = &sums->planes[scale];
        float misfit = fit_misfit(&fit, scale - 1, variance), wide = luminance(filtered);
        fit = plane_solve(narrower, 0);
        float level = lesser(wide, 0.5F * (wide + luminance(fit.light)));
        variance = greater(relative_variance * square(level), narrower->value.w / narrower->weight);
        spike = peak_spike(&sums->peaks[scale], wide, sums->worst_variances[0]);
        float firefly = greater(sums->worst_variances[scale], square(spike * sums->peaks[scale].weight));
        filtered = detail_keep(filtered, misfit, fit.light, variance * plane_variance(narrower),
                               DETAIL_THRESHOLDS[scale], firefly / square(narrower->weight));
    }
    bool is_peak = sums->peaks[SCALES - 1].weight == 1;
    return detail_keep(filtered, fit_misfit(&fit, SCALES - 1, variance), own.xyz, variance, OWN_THRESHOLD,
                       greater(square(own.w), is_peak ? square(spike) : 0.0F));
}

/* Sums the window around a texel. If an edge of the light turns out to cross it, it is summed again without
 * the far side. A firefly must not count as a side of its own, so the centre is taken to be no brighter than
 * its brightest neighbour. */
INLINE void window_gather(const kernel_globals *kg, uint centre, float own, window_sums *sums)
{
    window_range range = {own, FAR_AWAY};
    for (uint pass = 0; pass < 2; pass++) {
        const window_sums empty = {range, FAR_AWAY};
        *sums = empty;
        WALK(centre, window_add_tap(kg, sums, texel, x, y), window_end_column(sums, x))
        const window_peak *nearest = &sums->peaks[SCALES - 1];
        range.centre = nearest->weight == 1 && nearest->second > 0 ? nearest->second : own;
        range.dispersion = sums->planes[0].value.w / (luminance(sums->planes[0].value.xyz) + TINY);
        if (!is_light_edge(range.centre, sums->least, range.dispersion) &&
            !is_light_edge(range.centre, sums->most, range.dispersion))
            return;
    }
}

/* Runs the denoiser's first pass on a block. With the denoiser off, it shows the means as they are, and no
 * second pass is needed.
 *
 * Reads: texel_graph, statuses, film, film_slots, bounce.
 * Writes: extras, filtered, shown. */
KERNEL(denoise_texels, block_job, LANES)
{
    uint centre = job->block * LANES + lane;
    if (!texel_is_sampled(kg, centre))
        return;
    uint cell = texel_cell(kg, centre);
    float4 own = kg->bounce[cell];
    __global extras_record *extras = kg->write.extras + (kg->film->has_extras ? centre : 0);
    if (!kg->scene->denoises) {
        kg->write.shown[cell] = store3(own.xyz);
        if (kg->film->has_extras) {
            extras->shown_direction =
                store3(load3(extras->bounce_moment) / greater(luminance(own.xyz), TINY));
            extras->shown_openness = extras->openness;
        }
        return;
    }

    window_sums sums;
    window_gather(kg, centre, luminance(own.xyz), &sums);
    kg->write.filtered[cell] = store3(window_filter(&sums, own));
    if (kg->film->has_extras) {
        extras->shown_direction = store3(sums.moment / greater(luminance(sums.planes[1].value.xyz), TINY));
        extras->shown_openness = sums.openness / sums.planes[2].weight;
    }
}

INLINE void balance_add_tap(const kernel_globals *kg, uint texel, int x, int y, float3 *sampled,
                            float3 *filtered)
{
    uint cell = texel_cell(kg, texel);
    float weight = BALANCE_WEIGHTS[x < 0 ? -x : x] * BALANCE_WEIGHTS[y < 0 ? -y : y];
    if (cell != NONE && kg->bounce[cell].x >= 0)
        *sampled += kg->bounce[cell].xyz * weight, *filtered += load3(kg->filtered[cell]) * weight;
}

/* Runs the second pass, which scales each filtered texel so that its window holds as much light as was
 * sampled there.
 *
 * Reads: texel_graph, statuses, film_slots, bounce, filtered.
 * Writes: shown. */
KERNEL(balance_texels, block_job, LANES)
{
    uint centre = job->block * LANES + lane;
    if (!texel_is_sampled(kg, centre))
        return;
    float3 sampled = TINY, filtered = TINY;
    WALK(centre, balance_add_tap(kg, texel, x, y, &sampled, &filtered), )
    uint cell = texel_cell(kg, centre);
    kg->write.shown[cell] = store3(load3(kg->filtered[cell]) * (sampled / filtered));
}
