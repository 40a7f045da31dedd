/* The direct light that a patch gets from suns and lamps. The brightest of its lamps also guides the light
 * selection of the paths that pass nearby. */

/* A patch takes this many samples of a soft light, and of a bright one whose sharp shadows one sample would
 * alias: a sun, or a lamp within CLOSE_LAMP_SIZES of its own size. */
#define PATCH_LIGHT_SAMPLES 4
#define CLOSE_LAMP_SIZES 6.0F
/* In patch sizes: the shadow rays to a bright light start this far from the centre, so that they cover the
 * patch. */
#define SHADOW_SPREAD 0.35F
/* In near radii: a patch always samples a lamp this near. Further away, the probability falls with the cube
 * of the distance, so that a larger scene adds few rays. */
#define CERTAIN_RADII 1.5F
/* In patch sizes: a beam is widened to at least this radius, so that it cannot fall between patches. */
#define LEAST_BEAM_RADIUS 1.3F
/* The guide's probability for a lamp that gives a patch all its light. The remainder lets paths find the
 * lamps that the patch has missed. */
#define MOST_GUIDE_PROBABILITY 0.85F

/* Iterates over the lights that a patch samples. Each light plays Russian roulette with a random number of
 * its own, so editing one light leaves the estimates of the others as they were. In `light_rows`, the edited
 * lights have rows of their own after the rest. */
typedef struct light_roulette {
    uint row, end;  /* the current row, and the one past the last */
    uint survivors; /* a bit for each light of the row that is still to be returned */
    lanes8 probabilities;
} light_roulette;

INLINE uint light_row_count(uint lights)
{
    return (lights + BVH_WIDTH - 1) / BVH_WIDTH;
}

INLINE light_roulette light_roulette_begin(uint first_row, uint end)
{
    light_roulette begun = {first_row - 1, end, 0};
    return begun;
}

/* Returns the next light that survives, as BVH_WIDTH * row + lane, or NONE after the last. */
INLINE uint light_roulette_next(const kernel_globals *kg, light_roulette *roulette,
                                const patch_receiver *receiver, float *probability)
{
    while (!roulette->survivors) {
        if (++roulette->row >= roulette->end)
            return NONE;
        __global const light_row *row = kg->light_rows + roulette->row;
        float8 x = ROW(row->position[0]) - receiver->at.position.x,
               y = ROW(row->position[1]) - receiver->at.position.y,
               z = ROW(row->position[2]) - receiver->at.position.z;
        float8 closeness = CERTAIN_RADII * ROW(row->near_radius) / sqrt(x * x + y * y + z * z + 1e-18F);
        closeness = LESSER(closeness, (float8)(1));
        roulette->probabilities.all = closeness * closeness * closeness;
        uint8 bits = (as_uint8(ROW(row->seed)) ^ receiver->seed) * HASH_FIRST_FACTOR;
        bits = (bits ^ bits >> 15) * HASH_SECOND_FACTOR;
        /* The upper bits of each hash become the mantissa of a float from 1 to 2. */
        roulette->survivors = MASK_OF_8(as_float8(bits >> 9 | 0x3f800000U) - 1 < roulette->probabilities.all);
    }
    uint lane = LOWEST_BIT(roulette->survivors);
    roulette->survivors &= roulette->survivors - 1;
    *probability = roulette->probabilities.lane[lane];
    return roulette->row * BVH_WIDTH + lane;
}

INLINE bool patch_spreads_shadow_rays(__global const light_record *light, const patch_receiver *receiver)
{
    float3 apart = load3(light->frame.translation) - receiver->at.position;
    return light->kind == LIGHT_KIND_SUN || dot3(apart, apart) < square(CLOSE_LAMP_SIZES * receiver->size);
}

INLINE uint patch_light_sample_count(__global const light_record *light, const patch_receiver *receiver)
{
    return patch_spreads_shadow_rays(light, receiver) || (light->flags & LIGHT_IS_SOFT) ? PATCH_LIGHT_SAMPLES
                                                                                        : 1;
}

/* Widens a narrow beam to LEAST_BEAM_RADIUS, by moving the point at which it is evaluated towards its axis.
 * Returns the factor by which the point's distance from the axis shrank. Scaling the light by the square of
 * that keeps the beam's flux. */
INLINE float beam_widen(__global const light_record *light, float patch_size, float3 *point)
{
    if (light->cone <= 0)
        return 1;
    float3 axis = load3(light->frame.column[2]), from_lamp = *point - load3(light->frame.translation);
    float depth = -dot3(from_lamp, axis), radius = depth * sqrt(1 - square(light->cone)) / light->cone;
    if (depth <= patch_size || radius >= LEAST_BEAM_RADIUS * patch_size)
        return 1;
    float narrowing = radius / (LEAST_BEAM_RADIUS * patch_size);
    *point += (from_lamp + axis * depth) * (narrowing - 1);
    return narrowing;
}

/* Returns the unshadowed irradiance of a patch's sample `index` of a light, and sets up its shadow ray. A
 * bright light's shadow rays start `spread` metres from the patch's centre. */
INLINE float3 patch_light_sample(const kernel_globals *kg, __global const light_record *light,
                                 const patch_receiver *receiver, uint index, float spread, ray *shadow)
{
    float2 random = (float2)(((float)index + receiver->shift) / PATCH_LIGHT_SAMPLES,
                             fraction((float)index * GOLDEN_TURN + receiver->shift));
    float3 shadow_origin = receiver->at.position;
    if (patch_spreads_shadow_rays(light, receiver)) {
        float3 aside = axis_step(receiver->axes.x, receiver->axes.y, index) * spread;
        shadow_origin += aside - receiver->at.face * dot3(aside, receiver->at.face);
    }
    surface_point lit = receiver->at;
    float narrowing = beam_widen(light, receiver->size, &lit.position);
    light_sample sample = light_sample_unshadowed(kg, light, &lit, shadow_origin, random, shadow);
    return receiver_irradiance(receiver, &sample) * square(narrowing);
}

/* Sums a patch's light from all suns and lamps, and picks its guided lamp. */
INLINE void patch_gather_lights(kernel_globals *kg, __global patch_light *record, patch_receiver *receiver,
                                float spread)
{
    float3 bounced = 0, far = 0;
    float brightest = 0, lamps_total = 0;
    record->guided_lamp = NONE;
    float probability;
    light_roulette roulette = light_roulette_begin(0, light_row_count(kg->sources->light_count));
    for (uint index; (index = light_roulette_next(kg, &roulette, receiver, &probability)) != NONE;) {
        __global const light_record *light = kg->lights + index;
        uint count = patch_light_sample_count(light, receiver);
        float weight = 1 / (probability * (float)count);
        float3 sum = 0;
        for (uint i = 0; i < count; i++) {
            ray shadow;
            float3 irradiance = patch_light_sample(kg, light, receiver, i, spread, &shadow);
            if (largest(irradiance) <= 0)
                continue;
            /* A lamp's shadow ray looks for the nearest blocker, which keeps the link bounds small. */
            sum += irradiance * weight *
                   (light->flags & LIGHT_HAS_SHADOWS
                        ? trace_transmittance(kg, &shadow, light->kind == LIGHT_KIND_SUN)
                        : (float3)(1));
            if (light->kind != LIGHT_KIND_SUN)
                receiver_bound_ray(kg, receiver, shadow.origin, shadow.direction, shadow.end);
        }
        bounced += sum * light->indirect;
        float given = light->kind == LIGHT_KIND_SUN ? 0.0F : sum3(sum) * light->indirect;
        lamps_total += given;
        if (given > brightest)
            brightest = given, record->guided_lamp = light->slot;
        if (largest(sum) > 0 && (light->flags & LIGHT_IS_DIRECT))
            far += sum * (1 - light_near_share(light, receiver->at.position));
    }
    record->guide_probability =
        brightest > 0 ? MOST_GUIDE_PROBABILITY * square(brightest / lamps_total) : 0.0F;
    record->lamp_light = store3(bounced), record->far_lamp_light = store3(far);
}

/* Guiding needs at least two lamps to choose between, and patches, which a running average does not have. */
INLINE bool patches_guide_lamps(const kernel_globals *kg)
{
    return kg->sources->light_count > kg->sources->sun_count + 1 && kg->scene->average_weight == 0;
}

/* Makes a point's light selection favour the lamp that gives a nearby patch the most light. */
INLINE void point_take_guided_lamp(const kernel_globals *kg, surface_point *at, uint patch)
{
    __global const patch_light *light = kg->patch_lights + patch;
    at->guided_lamp =
        light->guided_lamp < kg->sources->slot_count ? kg->lamp_indices[light->guided_lamp] : NONE;
    at->guide_probability = at->guided_lamp == NONE ? 0.0F : light->guide_probability;
}
