/* The light that comes to a patch from suns and lamps, and whether an edit can have changed it. */

#define SPREAD_SAMPLES 4 /* for suns, whose shadows are sharp, and for soft lights */
/* A lamp is always tested within this many near radii, and beyond by a chance that falls so fast that a
 * larger level adds few rays. */
#define CERTAIN_RADII 1.5F
#define LEAST_POOL_RADIUS 1.3F /* in patch sizes */
/* For a lamp that gives a patch all its light. */
#define MOST_PREFERENCE 0.85F

/* Each light draws its own lot for whether a patch tests it, so that changing one leaves the estimates of the
 * others as they were. The lights are in rows, and the suspects in rows of their own after them. */
typedef struct lottery {
    uint row, end; /* the row that is drawn, and that of none */
    uint winners;  /* a bit for each that is left in the row */
    lanes8 chances;
} lottery;

INLINE uint row_count(uint lights)
{
    return (lights + BVH_WIDTH - 1) / BVH_WIDTH;
}

INLINE lottery lottery_begin(uint first_row, uint end)
{
    lottery begun = {first_row - 1, end, 0};
    return begun;
}

/* The next light that the patch tests, as its place among the rows; NONE after the last. */
INLINE uint lottery_next(const world *w, lottery *draw, const lookout *view, float *chance)
{
    while (!draw->winners) {
        if (++draw->row >= draw->end)
            return NONE;
        __global const light_row *row = w->light_rows + draw->row;
        float8 x = ROW(row->position[0]) - view->at.position.x,
               y = ROW(row->position[1]) - view->at.position.y,
               z = ROW(row->position[2]) - view->at.position.z;
        float8 closeness = CERTAIN_RADII * ROW(row->near_radius) / sqrt(x * x + y * y + z * z + 1e-18F);
        closeness = LESSER(closeness, (float8)(1));
        draw->chances.all = closeness * closeness * closeness;
        uint8 lots = (as_uint8(ROW(row->seed)) ^ view->seed) * 0x21f0aaadU;
        lots = (lots ^ lots >> 15) * 0x735a2d97U;
        /* Their upper bits make a float from 1 to 2. */
        draw->winners = MASK_OF_8(as_float8(lots >> 9 | 0x3f800000U) - 1 < draw->chances.all);
    }
    uint lane = LOWEST_BIT(draw->winners);
    draw->winners &= draw->winners - 1;
    *chance = draw->chances.lane[lane];
    return draw->row * BVH_WIDTH + lane;
}

INLINE uint lamp_sample_count(__global const light_record *light)
{
    return light->beam == BEAM_SUN || (light->flags & LIGHT_IS_SOFT) ? SPREAD_SAMPLES : 1;
}

/* A narrow beam could fall between the patches. So they see it widened to their size, with the same flux:
 * this draws a point towards the beam's axis, and yields by what factor. */
INLINE float beam_widen(__global const light_record *light, float size, float3 *point)
{
    if (light->cone <= 0)
        return 1;
    float3 axis = load3(light->frame.column[2]), from_lamp = *point - load3(light->frame.translation);
    float depth = -dot3(from_lamp, axis), radius = depth * sqrt(1 - square(light->cone)) / light->cone;
    if (depth <= size || radius >= LEAST_POOL_RADIUS * size)
        return 1;
    float narrowing = radius / (LEAST_POOL_RADIUS * size);
    *point += (from_lamp + axis * depth) * (narrowing - 1);
    return narrowing;
}

/* Unshadowed. Several samples spread over the patch, as far as it is clear. */
INLINE float3 lamp_irradiance(const world *w, __global const light_record *light, const lookout *view,
                              uint index, float spread, ray *shadow)
{
    float2 random = (float2)(((float)index + view->shift) / SPREAD_SAMPLES,
                             fraction((float)index * GOLDEN_TURN + view->shift));
    float3 eye = view->at.position;
    if (light->beam == BEAM_SUN) {
        float3 aside = axis_step(view->axes.x, view->axes.y, index) * spread;
        eye += aside - view->at.face * dot3(aside, view->at.face);
    }
    place lit = view->at;
    float narrowing = beam_widen(light, view->size, &lit.position);
    arrival sample = light_arrival(w, light, &lit, eye, random, shadow);
    return lookout_irradiance(view, &sample) * square(narrowing);
}

INLINE void lamps_gather(world *w, __global patch_light *record, lookout *view, float spread)
{
    float3 bounced = 0, far = 0;
    float most = 0, of_lamps = 0;
    record->favourite = NONE;
    float chance;
    lottery draw = lottery_begin(0, row_count(w->frame->light_count));
    for (uint index; (index = lottery_next(w, &draw, view, &chance)) != NONE;) {
        __global const light_record *light = w->lights + index;
        uint count = lamp_sample_count(light);
        float weight = 1 / (chance * (float)count);
        float3 sum = 0;
        for (uint i = 0; i < count; i++) {
            ray shadow;
            float3 irradiance = lamp_irradiance(w, light, view, i, spread, &shadow);
            if (largest(irradiance) <= 0)
                continue;
            /* The nearest blocker keeps the reach small. */
            sum += irradiance * weight *
                   (light->flags & LIGHT_HAS_SHADOWS ? transmittance(w, &shadow, light->beam == BEAM_SUN)
                                                     : (float3)(1));
            if (light->beam != BEAM_SUN)
                lookout_reach(view, shadow.origin, shadow.direction, shadow.end, 0);
        }
        bounced += sum * light->indirect;
        float given = light->beam == BEAM_SUN ? 0.0F : sum3(sum) * light->indirect;
        of_lamps += given;
        if (given > most)
            most = given, record->favourite = light->slot;
        if (largest(sum) > 0 && (light->flags & LIGHT_IS_DIRECT))
            far += sum * (1 - light_near_share(light, view->at.position));
    }
    record->preference = most > 0 ? MOST_PREFERENCE * square(most / of_lamps) : 0.0F;
    record->lamp_light = store3(bounced), record->far_lamp_light = store3(far);
}

/* Whether a shadow ray is in doubt that crosses the edit, or belongs to a light that was edited. */
INLINE bool lamps_changed(world *w, const lookout *view, float spread, bool is_reached)
{
    uint rows = row_count(w->frame->light_count);
    uint tried = is_reached ? w->frame->light_count : w->frame->change_count ? w->frame->sun_count : 0;
    for (uint of_suspects = 0; of_suspects < 2; of_suspects++) {
        lottery draw = of_suspects ? lottery_begin(rows, rows + row_count(w->frame->suspect_count))
                                   : lottery_begin(0, row_count(tried));
        float chance;
        for (uint index; (index = lottery_next(w, &draw, view, &chance)) != NONE;) {
            __global const light_record *light =
                w->lights + (of_suspects ? index - rows * BVH_WIDTH + w->frame->light_count : index);
            if (!of_suspects && !light_passes_change(w, light, view->at.position, spread))
                continue;
            for (uint i = 0; i < lamp_sample_count(light); i++) {
                ray shadow;
                if (largest(lamp_irradiance(w, light, view, i, spread, &shadow)) > 0 &&
                    (of_suspects || change_is_crossed(w, shadow.origin, shadow.direction, shadow.end, 0)) &&
                    shadow_is_in_doubt(w, light, &shadow))
                    return true;
            }
        }
    }
    return false;
}

INLINE bool suns_pass_change(const world *w, __global const patch_record *record)
{
    for (uint i = 0; i < w->frame->sun_count; i++)
        if (light_passes_change(w, w->lights + i, load3(record->position), record->clearance))
            return true;
    return false;
}
