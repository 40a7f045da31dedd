/* Denoises the bounce term along the texel graph, by local regression. Planes and paraboloids are fitted to
 * windows of several shapes around a texel, so gradients survive even beside a wall, and so do peaks. Texels
 * beyond a sharp edge of the light are left out. The fits are blended in favour of those with the least
 * estimated error. That is judged by whole windows, since a few rare paths can make any one texel look like
 * detail: a stray texel spoils a narrow window more than a wide one, while a contact shadow spoils only those
 * that cross it. A second pass restores the energy that the fits have cut off the peaks. */

/* The scales of a window along one axis. */
enum {
    SCALE_WIDE,
    SCALE_MEDIUM,
    SCALE_SINGLE,
    SCALES
};
/* The weights at each scale, by steps from the centre. Each row is roughly a Gaussian. */
__constant float SCALE_WEIGHTS[SCALES][WALK_RADIUS + 1] = {
    {1, 0.94F, 0.79F, 0.59F, 0.39F, 0.23F, 0.12F}, {1, 0.8F, 0.42F, 0.14F}, {1}};
__constant int SCALE_RADII[SCALES] = {WALK_RADIUS, 3, 0};
/* The weights of the second pass, and those with which the openness is filtered. */
__constant float BALANCE_WEIGHTS[WALK_RADIUS + 1] = {1, 1, 0.95F, 0.85F, 0.68F, 0.45F, 0.22F};
__constant float OPENNESS_WEIGHTS[WALK_RADIUS + 1] = {1, 0.5F};

/* The row and the column follow creases and trim. */
enum {
    WINDOW_WIDE,
    WINDOW_MEDIUM,
    WINDOW_ROW,
    WINDOW_COLUMN,
    WINDOW_TEXEL,
    WINDOWS
};
__constant int WINDOW_SCALES[WINDOWS][2] = {{SCALE_WIDE, SCALE_WIDE},
                                            {SCALE_MEDIUM, SCALE_MEDIUM},
                                            {SCALE_WIDE, SCALE_SINGLE},
                                            {SCALE_SINGLE, SCALE_WIDE},
                                            {SCALE_SINGLE, SCALE_SINGLE}};

/* A fit's squared error is estimated as a weighted sum of its noise and its residual. A fraction of the
 * variance that is measured in its window is first taken off the residual. */
typedef struct fit_kind {
    int window, degree;
    float noise_weight, residual_weight, excused_variance;
} fit_kind;

/* These weights minimise the error against converged bakes. */
#define FITS 7
__constant fit_kind FIT_KINDS[FITS] = {
    {WINDOW_WIDE, 1, 0.68F, 0.12F, 0.43F},  {WINDOW_WIDE, 2, 2.4F, 0.12F, 0.9F},
    {WINDOW_MEDIUM, 1, 0.65F, 0.14F, 0.3F}, {WINDOW_MEDIUM, 2, 0.68F, 0.064F, 0.22F},
    {WINDOW_ROW, 1, 1.4F, 0.072F, 0.33F},   {WINDOW_COLUMN, 1, 1.4F, 0.072F, 0.33F},
    {WINDOW_TEXEL, 1, 0.36F, 0, 0}};
/* This fraction of a window's own variance is added to the pooled one, so that a firefly counts against it.
 */
#define OWN_VARIANCE 0.12F
/* A fit's offset from its window's mean is halved where its square is this many times its variance. */
#define OFFSET_THRESHOLD 0.8F
/* Only this fraction of a fit's leverage counts as noise, since its offset is shrunk. */
#define COUNTED_LEVERAGE 0.5F

/* A true peak rises above its highest neighbour by at most this many times the span of its neighbours. */
#define SHOULDER_RATIO 2.0F
/* The corner of an object can make a true spike. One is believed if it is under this fraction of the light
 * around it, and its square is over this many times the variance there. */
#define SLIGHT_SPIKE 0.5F
#define SPIKE_THRESHOLD 100.0F
/* With fewer neighbours than this, a texel lies on a strip, which cannot show shoulders. */
#define LEAST_SHOULDERS 3

/* In squared texels: the regularisation that keeps a plane from tilting where its window is a thin strip. */
#define TILT_REGULARISATION 0.05F
/* In texels to the fourth power: the same for the curvature, where the window is small. */
#define CURVATURE_REGULARISATION 0.5F
/* As a fraction of its window's mean: a fit is never darker than this, so a steep one cannot go negative. */
#define DARKEST_FIT 0.25F

/* The weighted sums for a least-squares fit over x, y and r = x^2 + y^2. The fourth channel of a value is its
 * variance. */
typedef struct fit_sums {
    float weight, x, y, xx, xy, yy, rx, ry, rr;
    float4 value;
    float3 value_x, value_y, value_r, squares;
} fit_sums;

/* The same sums for one column of the window, over the powers of y. */
typedef struct column_sums {
    float weight;
    float4 powers; /* from the first to the fourth */
    float4 value;
    float3 value_y, value_yy, squares;
} column_sums;

INLINE void column_add(column_sums *sums, float4 value, float y, float weight)
{
    float4 powers = (float4)(y, y * y, y * y * y, square(y * y)) * weight;
    sums->weight += weight, sums->powers += powers;
    sums->value += value * weight, sums->squares += value.xyz * value.xyz * weight;
    sums->value_y += value.xyz * powers.s0, sums->value_yy += value.xyz * powers.s1;
}

INLINE void fit_sums_add(fit_sums *sums, const column_sums *column, float x, float weight)
{
    float total = column->weight * weight, xx = x * x;
    float4 y = column->powers * weight, value = column->value * weight;
    sums->weight += total, sums->x += x * total, sums->y += y.s0;
    sums->xx += xx * total, sums->xy += x * y.s0, sums->yy += y.s1;
    sums->rx += x * (xx * total + y.s1), sums->ry += xx * y.s0 + y.s2;
    sums->rr += xx * (xx * total + 2 * y.s1) + y.s3;
    sums->value += value, sums->squares += column->squares * weight;
    sums->value_x += value.xyz * x, sums->value_y += column->value_y * weight;
    sums->value_r += value.xyz * xx + column->value_yy * weight;
}

/* A least-squares fit, which begins as a window's mean and takes in one variable at a time. */
typedef struct window_fit {
    float3 mean, offset; /* the light at the centre is their sum */
    float3 residual;     /* the mean squared distance of the texels from the fit */
    float leverage;      /* the variance of the offset, over that of the mean */
    float weight, measured_variance;
} window_fit;

/* A variable's moments over a window, and its covariance with the light. */
typedef struct regressor {
    float mean, variance;
    float3 with_light;
} regressor;

/* Takes from a variable the part that `earlier` explains, as in Gram-Schmidt orthogonalisation. */
INLINE void regressor_reduce(regressor *later, const regressor *earlier, float covariance)
{
    float share = covariance / earlier->variance;
    later->mean -= share * earlier->mean, later->variance -= share * covariance;
    later->with_light -= share * earlier->with_light;
}

/* The variable must be orthogonal to those that the fit already has. */
INLINE void fit_extend(window_fit *fit, const regressor *variable)
{
    float3 slope = variable->with_light / variable->variance;
    fit->offset -= slope * variable->mean, fit->residual -= slope * variable->with_light;
    fit->leverage += square(variable->mean) / variable->variance;
}

/* Fits a plane, or a paraboloid if the degree is 2. */
INLINE window_fit fit_solve(const fit_sums *sums, int degree)
{
    float scale = 1 / sums->weight, x = sums->x * scale, y = sums->y * scale, xy = sums->xy * scale - x * y;
    float3 mean = sums->value.xyz * scale;
    window_fit fit = {mean, (float3)(0),  sums->squares * scale - mean * mean,
                      0,    sums->weight, sums->value.w * scale};
    regressor along = {x, sums->xx * scale - x * x + TILT_REGULARISATION, sums->value_x * scale - mean * x};
    regressor across = {y, sums->yy * scale - y * y + TILT_REGULARISATION, sums->value_y * scale - mean * y};
    regressor_reduce(&across, &along, xy);
    fit_extend(&fit, &along), fit_extend(&fit, &across);
    if (degree == 1)
        return fit;

    float r = (sums->xx + sums->yy) * scale, rx = sums->rx * scale - r * x, ry = sums->ry * scale - r * y;
    regressor radial = {r, sums->rr * scale - r * r + CURVATURE_REGULARISATION,
                        sums->value_r * scale - mean * r};
    regressor_reduce(&radial, &along, rx);
    regressor_reduce(&radial, &across, ry - rx * xy / along.variance);
    fit_extend(&fit, &radial);
    return fit;
}

/* Turns the channels' mean squares into that of the luminance, as if they all varied together. A change of
 * colour alone then counts too. */
INLINE float luminance_square(float3 squares)
{
    return square(luminance(sqrt(GREATER(squares, (float3)(0)))));
}

/* Returns the light at the centre. The offset is shrunk as far as a texel's `variance` could explain it. */
INLINE float3 fit_light(const window_fit *fit, float variance)
{
    float size = square(luminance(magnitudes(fit->offset))),
          noise = OFFSET_THRESHOLD * variance * fit->leverage / fit->weight;
    return GREATER(fit->mean + fit->offset * (size / (size + noise + TINY)), DARKEST_FIT * fit->mean);
}

/* Returns the estimated squared error of that light. It is finite even if the squares have overflowed. */
INLINE float fit_error(const window_fit *fit, __constant fit_kind *kind, float variance)
{
    float noise = variance * (1 + COUNTED_LEVERAGE * fit->leverage) / fit->weight;
    float misfit =
        greater(luminance_square(fit->residual) - kind->excused_variance * fit->measured_variance, 0.0F);
    return lesser(kind->noise_weight * noise + kind->residual_weight * misfit + TINY, square(FAR_AWAY));
}

/* Texels across an edge from this luminance are left out of a window. */
typedef struct window_range {
    float centre, dispersion;
} window_range;

typedef struct luminance_bounds {
    float least, most;
    uint count;
} luminance_bounds;

INLINE void luminance_bounds_add(luminance_bounds *bounds, float light)
{
    bounds->least = lesser(bounds->least, light), bounds->most = greater(bounds->most, light);
    bounds->count++;
}

typedef struct window_sums {
    window_range range;
    luminance_bounds all, neighbours; /* of the wide window, and of the eight texels around its centre */

    fit_sums windows[WINDOWS];
    column_sums columns[SCALES];

    float3 moment;   /* summed over the medium window */
    float2 openness; /* and its weight */
} window_sums;

INLINE float axis_weight(__constant float *weights, int steps)
{
    return weights[steps < 0 ? -steps : steps];
}

INLINE float tap_weight(__constant float *weights, int x, int y)
{
    return axis_weight(weights, x) * axis_weight(weights, y);
}

INLINE bool scale_reaches(int scale, int steps)
{
    return -SCALE_RADII[scale] <= steps && steps <= SCALE_RADII[scale];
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
    luminance_bounds_add(&sums->all, light);
    if (max(x * x, y * y) == 1)
        luminance_bounds_add(&sums->neighbours, light);

    value.w *= value.w;
#pragma unroll
    for (int scale = 0; scale < SCALES; scale++)
        if (scale_reaches(scale, y))
            column_add(&sums->columns[scale], value, (float)y, axis_weight(SCALE_WEIGHTS[scale], y));

    if (kg->film->has_extras && scale_reaches(SCALE_MEDIUM, x) && scale_reaches(SCALE_MEDIUM, y)) {
        sums->moment +=
            load3(kg->extras[texel].bounce_moment) * tap_weight(SCALE_WEIGHTS[SCALE_MEDIUM], x, y);
        sums->openness += (float2)(kg->extras[texel].openness, 1) * tap_weight(OPENNESS_WEIGHTS, x, y);
    }
}

INLINE void window_end_column(window_sums *sums, int x)
{
#pragma unroll
    for (int window = 0; window < WINDOWS; window++) {
        int along = WINDOW_SCALES[window][0], across = WINDOW_SCALES[window][1];
        if (scale_reaches(along, x))
            fit_sums_add(&sums->windows[window], &sums->columns[across], (float)x,
                         axis_weight(SCALE_WEIGHTS[along], x));
    }
    const column_sums empty = {0};
#pragma unroll
    for (int scale = 0; scale < SCALES; scale++)
        sums->columns[scale] = empty;
}

/* Two rare paths in one texel can hide each other from its halves. But a true peak has shoulders, so a rise
 * far above all its neighbours counts as its noise. */
INLINE void window_doubt_centre(window_sums *sums)
{
    float4 own = sums->windows[WINDOW_TEXEL].value;
    luminance_bounds around = sums->neighbours;
    float spike = luminance(own.xyz) - around.most - SHOULDER_RATIO * (around.most - around.least);
    if (spike <= 0 || around.count < LEAST_SHOULDERS)
        return;
    const fit_sums *wide = &sums->windows[WINDOW_WIDE];
    if (spike < SLIGHT_SPIKE * around.most && square(spike) * wide->weight > SPIKE_THRESHOLD * wide->value.w)
        return;
#pragma unroll
    for (int window = 0; window < WINDOWS; window++)
        sums->windows[window].value.w += greater(square(spike) - own.w, 0.0F);
}

/* Blends the fits, each by the inverse sixth power of its error. */
INLINE float3 window_filter(const window_sums *sums)
{
    /* A few texels' estimate of their variance is poor, so the variance is pooled over the wide window. It is
     * pooled relative to the light, so that the noise on the bright side of an edge cannot hide detail on the
     * dark side. */
    const fit_sums *wide = &sums->windows[WINDOW_WIDE];
    window_fit level = fit_solve(&sums->windows[WINDOW_MEDIUM], 2);
    float pooled =
        square(luminance(fit_light(&level, 0))) / (luminance_square(wide->squares) + TINY) * wide->value.w;

    float3 lights[FITS];
    float errors[FITS], least = INFINITY;
#pragma unroll
    for (int i = 0; i < FITS; i++) {
        __constant fit_kind *kind = &FIT_KINDS[i];
        window_fit fit = fit_solve(&sums->windows[kind->window], kind->degree);
        float variance = pooled + OWN_VARIANCE * fit.measured_variance;
        lights[i] = fit_light(&fit, variance), errors[i] = fit_error(&fit, kind, variance);
        least = lesser(least, errors[i]);
    }
    float4 blend = 0;
#pragma unroll
    for (int i = 0; i < FITS; i++) {
        float merit = least / errors[i];
        blend += (float4)(lights[i], 1) * square(merit * merit * merit);
    }
    return blend.xyz / blend.w;
}

/* Sums the windows around a texel. If an edge of the light turns out to cross them, they are summed again
 * without the far side. A stray texel must not count as a side of its own, so the centre is taken to lie
 * between its darkest neighbour and its brightest. */
INLINE void window_gather(const kernel_globals *kg, uint centre, float own, window_sums *sums)
{
    window_range range = {own, FAR_AWAY};
    for (uint pass = 0; pass < 2; pass++) {
        const window_sums empty = {range, {FAR_AWAY, 0}, {FAR_AWAY, 0}};
        *sums = empty;
        WALK(centre, window_add_tap(kg, sums, texel, x, y), window_end_column(sums, x))
        if (sums->neighbours.most > 0)
            range.centre = lesser(greater(own, sums->neighbours.least), sums->neighbours.most);
        float4 wide = sums->windows[WINDOW_WIDE].value;
        range.dispersion = wide.w / (luminance(wide.xyz) + TINY);
        if (!is_light_edge(range.centre, sums->all.least, range.dispersion) &&
            !is_light_edge(range.centre, sums->all.most, range.dispersion))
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
    window_doubt_centre(&sums);
    kg->write.filtered[cell] = store3(window_filter(&sums));
    if (kg->film->has_extras) {
        extras->shown_direction =
            store3(sums.moment / greater(luminance(sums.windows[WINDOW_MEDIUM].value.xyz), TINY));
        extras->shown_openness = sums.openness.x / sums.openness.y;
    }
}

INLINE void balance_add_tap(const kernel_globals *kg, uint texel, int x, int y, float3 *sampled,
                            float3 *filtered)
{
    uint cell = texel_cell(kg, texel);
    float weight = tap_weight(BALANCE_WEIGHTS, x, y);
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
