/* Filters the bounce term along the graph of texels. A plane is fitted to a wide and to a narrow
 * neighbourhood, so gradients survive even at a wall. The wide fit stands unless the narrow one, or the texel
 * itself, differs from it by more than the measured noise explains; that keeps contact shadows. */

#define WIDE_RADIUS 4
__constant float WIDE_WEIGHTS[WIDE_RADIUS + 1] = {1, 0.88F, 0.61F, 0.32F, 0.14F};
#define NARROW_WEIGHT 0.6F /* at one step */
/* Detail is kept once its square exceeds this many times the variance of a texel. */
#define NARROW_THRESHOLD 0.6F
#define OWN_THRESHOLD 16.0F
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

typedef struct neighbourhood {
    fit wide, narrow;
    float worst_variance; /* within the narrow one, which shows up a firefly */
    float3 flow;          /* wide */
    float openness;       /* narrow */
} neighbourhood;

INLINE void tap_add(const world *w, neighbourhood *sums, rib *wide, rib *narrow, uint texel, int x, int y)
{
    uint cell = texel_cell(w, texel);
    float4 value = cell == NONE ? NO_SAMPLES : w->bounce[cell];
    if (value.x < 0)
        return;
    value.w *= value.w;
    float wide_weight = WIDE_WEIGHTS[y < 0 ? -y : y], narrow_weight = y ? NARROW_WEIGHT : 1;
    bool is_narrow = x * x <= 1 && y * y <= 1;
    rib_add(wide, value, (float)y, wide_weight);
    if (is_narrow) {
        rib_add(narrow, value, (float)y, narrow_weight);
        sums->worst_variance = greater(sums->worst_variance, value.w);
    }
    if (w->frame->has_extras) {
        sums->flow += load3(w->extras[texel].bounce_flow) * (wide_weight * WIDE_WEIGHTS[x < 0 ? -x : x]);
        sums->openness +=
            is_narrow ? w->extras[texel].openness * narrow_weight * (x ? NARROW_WEIGHT : 1) : 0.0F;
    }
}

/* Adds the line through `spine` that runs along its direction `across`. */
INLINE void line_add(const world *w, neighbourhood *sums, uint spine, uint across, int x)
{
    rib wide = {0}, narrow = {0};
    tap_add(w, sums, &wide, &narrow, spine, x, 0);
#pragma unroll
    for (int sign = -1; sign <= 1; sign += 2) {
        uint texel = spine, direction = sign < 0 ? across ^ 2 : across;
#pragma unroll
        for (int y = 1; y <= WIDE_RADIUS; y++) {
            uint step = w->steps[texel].towards[direction];
            if (step == NONE)
                break;
            texel = step & STEP_TEXEL;
            if (step != texel)
                direction = step_turn(step, direction);
            tap_add(w, sums, &wide, &narrow, texel, x, sign * y);
        }
    }
    fit_add(&sums->wide, &wide, (float)x, WIDE_WEIGHTS[x < 0 ? -x : x]);
    fit_add(&sums->narrow, &narrow, (float)x, x ? NARROW_WEIGHT : 1);
}

INLINE neighbourhood neighbourhood_walk(const world *w, uint middle)
{
    neighbourhood sums = {0};
    for (int sign = -1; sign <= 1; sign += 2) {
        uint spine = middle, along = sign < 0 ? 2 : 0, across = 1;
        for (int x = sign < 0 ? 0 : 1; x <= WIDE_RADIUS; x++) {
            if (x > 0) {
                uint step = w->steps[spine].towards[along];
                if (step == NONE)
                    break;
                spine = step & STEP_TEXEL, along = step_turn(step, along), across = step_turn(step, across);
            }
            line_add(w, &sums, spine, across, sign * x);
        }
    }
    return sums;
}

/* The part of a difference between two estimates that stands out from the noise. */
INLINE float3 detail_kept(float3 detail, float noise)
{
    float size = square(luminance(magnitudes(detail)));
    return size > noise ? detail * (1 - noise / size) : (float3)(0);
}

KERNEL(denoise_texels, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_sampled(w, texel))
        return;
    uint cell = texel_cell(w, texel);
    float4 own = w->bounce[cell];
    __global extras_record *extras = w->extras + (w->frame->has_extras ? texel : 0);
    if (!w->frame->denoise) {
        w->shown[cell] = store3(own.xyz);
        if (w->frame->has_extras) {
            extras->shown_direction =
                store3(load3(extras->bounce_flow) / greater(luminance(own.xyz), 1e-30F));
            extras->shown_openness = extras->openness;
        }
        return;
    }

    neighbourhood sums = neighbourhood_walk(w, texel);
    float3 wide = fit_solve(&sums.wide), narrow = fit_solve(&sums.narrow);
    float variance = sums.wide.value.w / sums.wide.weight;
    /* A narrow fit that a wall or an edge cuts short is the noisier for it. */
    float shortfall = square(1 + 2 * NARROW_WEIGHT) / sums.narrow.weight;
    float narrow_noise =
        greater(NARROW_THRESHOLD * variance, sums.worst_variance / square(sums.narrow.weight)) *
        square(shortfall);
    float own_noise = greater(OWN_THRESHOLD * variance, square(own.w));
    float3 filtered =
        wide + detail_kept(narrow - wide, narrow_noise) + detail_kept(own.xyz - narrow, own_noise);
    w->shown[cell] = store3(GREATER(filtered, (float3)(0)));
    if (w->frame->has_extras) {
        extras->shown_direction = store3(sums.flow / greater(luminance(sums.wide.value.xyz), 1e-30F));
        extras->shown_openness = sums.openness / sums.narrow.weight;
    }
}
