/* Filters the bounce term along the graph of texels. A plane is fitted to a wide and to a narrow
 * neighbourhood, so gradients survive even at a wall. The wide fit stands unless the narrow one, or the texel
 * itself, differs from it by more than the measured noise explains; that keeps contact shadows. A second pass
 * gives back the light that the planes have cut off the crests. */

#define WIDE_RADIUS 6
__constant float WIDE_WEIGHTS[WIDE_RADIUS + 1] = {1, 0.94F, 0.79F, 0.59F, 0.39F, 0.23F, 0.12F};
__constant float BALANCE_WEIGHTS[WIDE_RADIUS + 1] = {1, 1, 0.95F, 0.85F, 0.68F, 0.45F, 0.22F};
#define NARROW_WEIGHT 0.6F /* at one step */
/* Detail is kept once its square exceeds this many times the variance of a texel. */
#define NARROW_THRESHOLD 1.2F
#define FIREFLY_THRESHOLD 3.0F /* or that of the noisiest texel in it */
#define OWN_THRESHOLD 25.0F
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

/* Walks the graph from `middle` along a spine, and from each texel of that along a rib. It does TAP for each
 * `texel` at (x, y), and RIB_END after each rib. */
#define WALK(middle, TAP, RIB_END)                                                                           \
    for (int side = -1; side <= 1; side += 2) {                                                              \
        uint spine = middle, along = side < 0 ? 2 : 0, across = 1;                                           \
        for (int x = side < 0 ? 0 : 1; x * side <= WIDE_RADIUS; x += side) {                                 \
            if (x != 0 && !spine_advance(w, &spine, &along, &across))                                        \
                break;                                                                                       \
            for (int sign = -1; sign <= 1; sign += 2) {                                                      \
                uint texel = spine, direction = sign < 0 ? across ^ 2 : across;                              \
                _Pragma("unroll") for (int y = sign < 0 ? 0 : 1; y * sign <= WIDE_RADIUS; y += sign)         \
                {                                                                                            \
                    if (y != 0 && !rib_advance(w, &texel, &direction))                                       \
                        break;                                                                               \
                    TAP;                                                                                     \
                }                                                                                            \
            }                                                                                                \
            RIB_END;                                                                                         \
        }                                                                                                    \
    }

INLINE bool rib_advance(const world *w, uint *texel, uint *direction)
{
    uint step = w->steps[*texel].towards[*direction];
    if (step == NONE)
        return false;
    *texel = step & STEP_TEXEL;
    if (step != *texel)
        *direction = step_turn(step, *direction);
    return true;
}

INLINE bool spine_advance(const world *w, uint *texel, uint *along, uint *across)
{
    *across = step_turn(w->steps[*texel].towards[*along], *across);
    return rib_advance(w, texel, along);
}

INLINE void ribs_add(neighbourhood *sums, rib *wide, rib *narrow, int x)
{
    const rib empty = {0};
    fit_add(&sums->wide, wide, (float)x, WIDE_WEIGHTS[x < 0 ? -x : x]);
    fit_add(&sums->narrow, narrow, (float)x, x ? NARROW_WEIGHT : 1);
    *wide = *narrow = empty;
}

INLINE neighbourhood neighbourhood_walk(const world *w, uint middle)
{
    neighbourhood sums = {0};
    rib wide = {0}, narrow = {0};
    WALK(middle, tap_add(w, &sums, &wide, &narrow, texel, x, y), ribs_add(&sums, &wide, &narrow, x))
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
    float narrow_noise = greater(NARROW_THRESHOLD * variance,
                                 FIREFLY_THRESHOLD * sums.worst_variance / square(sums.narrow.weight)) *
                         square(shortfall);
    float own_noise = greater(OWN_THRESHOLD * variance, FIREFLY_THRESHOLD * square(own.w));
    float3 filtered =
        wide + detail_kept(narrow - wide, narrow_noise) + detail_kept(own.xyz - narrow, own_noise);
    w->filtered[cell] = store3(GREATER(filtered, (float3)(0)));
    if (w->frame->has_extras) {
        extras->shown_direction = store3(sums.flow / greater(luminance(sums.wide.value.xyz), 1e-30F));
        extras->shown_openness = sums.openness / sums.narrow.weight;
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
