/* Filters the bounce term along the graph of texels. A plane is fitted to a wide, a middling and a narrow
 * neighbourhood, so gradients survive even at a wall. A wider fit stands unless the next, or the texel
 * itself, differs from it by more than the measured noise explains; that keeps contact shadows. A second pass
 * gives back the light that the planes have cut off the crests. */

#define SCALES 3
/* By scale, and by steps from the middle. */
__constant float SCALE_WEIGHTS[SCALES][WALK_RADIUS + 1] = {
    {1, 0.94F, 0.79F, 0.59F, 0.39F, 0.23F, 0.12F}, {1, 0.8F, 0.42F, 0.14F}, {1, 0.5F}};
__constant int SCALE_RADII[SCALES] = {WALK_RADIUS, 3, 1};
__constant float BALANCE_WEIGHTS[WALK_RADIUS + 1] = {1, 1, 0.95F, 0.85F, 0.68F, 0.45F, 0.22F};
/* A difference is detail once its square exceeds this many times the variance of the narrower estimate. The
 * fewer its texels, the longer the tails of its noise. */
__constant float DETAIL_THRESHOLDS[SCALES] = {0, 10, 18};
#define OWN_THRESHOLD 25.0F
/* The same for what the noisiest texel in it could have caused alone. */
#define FIREFLY_THRESHOLD 3.0F
/* In squared texels: keeps a fit to a thin strip from tilting. */
#define FIT_STIFFNESS 0.05F

/* The weighted sums of a least-squares plane over (x, y). The fourth channel is the variance. */
typedef struct fit {
    float weight, x, y, xx, xy, yy;
    float4 value, value_x, value_y;
} fit;

/* The same along one line, over y. */
typedef struct rib {
    float weight, y, yy;
    float4 value, value_y;
} rib;

INLINE void rib_add(rib *sums, float4 value, float y, float weight)
{
    sums->weight += weight, sums->y += weight * y, sums->yy += weight * y * y;
    sums->value += value * weight, sums->value_y += value * (weight * y);
}

INLINE void fit_add(fit *sums, const rib *line, float x, float weight)
{
    sums->weight += weight * line->weight, sums->y += weight * line->y, sums->yy += weight * line->yy;
    sums->x += weight * x * line->weight, sums->xx += weight * x * x * line->weight,
        sums->xy += weight * x * line->y;
    sums->value += line->value * weight, sums->value_x += line->value * (weight * x),
        sums->value_y += line->value_y * weight;
}

/* The plane's height at the middle. */
INLINE float3 fit_solve(const fit *sums)
{
    float scale = 1 / sums->weight, x = sums->x * scale, y = sums->y * scale;
    float xx = sums->xx * scale - x * x + FIT_STIFFNESS, yy = sums->yy * scale - y * y + FIT_STIFFNESS;
    float xy = sums->xy * scale - x * y;
    float3 mean = sums->value.xyz * scale;
    float3 with_x = sums->value_x.xyz * scale - mean * x, with_y = sums->value_y.xyz * scale - mean * y;
    float3 tilt = (with_x * (yy * x - xy * y) + with_y * (xx * y - xy * x)) / (xx * yy - xy * xy);
    return GREATER(mean - tilt, 0.25F * mean);
}

/* Of that height, roughly, where that of one texel is 1. It is the greater for a middle that lies off to one
 * side. */
INLINE float fit_variance(const fit *sums)
{
    const float squared_weights = 0.55F; /* over the plain ones */
    float scale = 1 / sums->weight, x = square(sums->x * scale), y = square(sums->y * scale);
    return squared_weights * scale * (1 + x / (sums->xx * scale - x + FIT_STIFFNESS)) *
           (1 + y / (sums->yy * scale - y + FIT_STIFFNESS));
}

typedef struct neighbourhood {
    fit fits[SCALES];
    rib ribs[SCALES];
    float worst_variances[SCALES]; /* times the squared weight */
    float squares;                 /* of the luminance, at the widest scale */
    float3 flow;                   /* at the middling scale */
    float openness;                /* at the narrowest */
} neighbourhood;

INLINE float scale_weight(int scale, int steps)
{
    return SCALE_WEIGHTS[scale][steps < 0 ? -steps : steps];
}

INLINE void tap_add(const world *w, neighbourhood *sums, uint texel, int x, int y)
{
    uint cell = texel_cell(w, texel);
    float4 value = cell == NONE ? NO_SAMPLES : w->bounce[cell];
    if (value.x < 0)
        return;
    value.w *= value.w;
    sums->squares += square(luminance(value.xyz)) * (scale_weight(0, x) * scale_weight(0, y));
#pragma unroll
    for (int scale = 0; scale < SCALES; scale++) {
        if (max(x * x, y * y) > SCALE_RADII[scale] * SCALE_RADII[scale])
            return;
        float weight = scale_weight(scale, x) * scale_weight(scale, y);
        rib_add(&sums->ribs[scale], value, (float)y, scale_weight(scale, y));
        sums->worst_variances[scale] = greater(sums->worst_variances[scale], value.w * weight * weight);
        if (scale == 1 && w->frame->has_extras)
            sums->flow += load3(w->extras[texel].bounce_flow) * weight;
        if (scale == 2 && w->frame->has_extras)
            sums->openness += w->extras[texel].openness * weight;
    }
}

INLINE void ribs_add(neighbourhood *sums, int x)
{
    const rib empty = {0};
#pragma unroll
    for (int scale = 0; scale < SCALES; scale++) {
        fit_add(&sums->fits[scale], &sums->ribs[scale], (float)x, scale_weight(scale, x));
        sums->ribs[scale] = empty;
    }
}

/* Moves `wider` to `narrower` as far as their difference stands out from the noise. */
INLINE float3 detail_keep(float3 wider, float3 narrower, float noise)
{
    float3 detail = narrower - wider;
    float size = square(luminance(magnitudes(detail)));
    return size > noise ? narrower - detail * square(noise / size) : wider;
}

INLINE float3 neighbourhood_filter(const neighbourhood *sums, float4 own)
{
    /* One texel measures its variance badly. Taken as a share of the light, it is much the same all around,
     * and the bright side of an edge then cannot hide the dark one. */
    float relative_variance = sums->fits[0].value.w / greater(sums->squares, 1e-37F), variance = 0;
    float3 filtered = fit_solve(&sums->fits[0]);
#pragma unroll
    for (int scale = 1; scale < SCALES; scale++) {
        const fit *narrower = &sums->fits[scale];
        float3 light = fit_solve(narrower);
        float level = lesser(luminance(filtered), 0.5F * (luminance(filtered) + luminance(light)));
        variance = greater(relative_variance * square(level), narrower->value.w / narrower->weight);
        float noise = greater(DETAIL_THRESHOLDS[scale] * variance * fit_variance(narrower),
                              FIREFLY_THRESHOLD * sums->worst_variances[scale] / square(narrower->weight));
        filtered = detail_keep(filtered, light, noise);
    }
    return detail_keep(filtered, own.xyz,
                       greater(OWN_THRESHOLD * variance, FIREFLY_THRESHOLD * square(own.w)));
}

KERNEL(denoise_texels, LANES)
{
    uint middle = job->id * LANES + lane;
    if (!texel_is_sampled(w, middle))
        return;
    uint cell = texel_cell(w, middle);
    float4 own = w->bounce[cell];
    __global extras_record *extras = w->extras + (w->frame->has_extras ? middle : 0);
    if (!w->frame->denoise) {
        w->shown[cell] = store3(own.xyz);
        if (w->frame->has_extras) {
            extras->shown_direction =
                store3(load3(extras->bounce_flow) / greater(luminance(own.xyz), 1e-30F));
            extras->shown_openness = extras->openness;
        }
        return;
    }

    neighbourhood sums = {0};
    WALK(middle, tap_add(w, &sums, texel, x, y), ribs_add(&sums, x))
    w->filtered[cell] = store3(neighbourhood_filter(&sums, own));
    if (w->frame->has_extras) {
        extras->shown_direction = store3(sums.flow / greater(luminance(sums.fits[1].value.xyz), 1e-30F));
        extras->shown_openness = sums.openness / sums.fits[2].weight;
    }
}

INLINE void totals_add(const world *w, uint texel, int x, int y, float3 *sampled, float3 *filtered)
{
    uint cell = texel_cell(w, texel);
    float weight = BALANCE_WEIGHTS[x < 0 ? -x : x] * BALANCE_WEIGHTS[y < 0 ? -y : y];
    if (cell != NONE && w->bounce[cell].x >= 0)
        *sampled += w->bounce[cell].xyz * weight, *filtered += load3(w->filtered[cell]) * weight;
}

/* Scales the filtered light until its neighbourhood holds as much as was sampled there. */
KERNEL(balance_texels, LANES)
{
    uint middle = job->id * LANES + lane;
    if (!texel_is_sampled(w, middle))
        return;
    float3 sampled = 1e-30F, filtered = 1e-30F;
    WALK(middle, totals_add(w, texel, x, y, &sampled, &filtered), )
    uint cell = texel_cell(w, middle);
    w->shown[cell] = store3(load3(w->filtered[cell]) * (sampled / filtered));
}
