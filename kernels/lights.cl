/* The lights that are no part of the geometry: suns, lamps and area lights. */

/* One sample of the light that comes to a point. */
typedef struct arrival {
    float3 direction; /* towards the light */
    float distance;
    float3 light; /* irradiance on a plane that faces it */
} arrival;

INLINE arrival arrival_none(void)
{
    arrival none = {(float3)(0, 0, 1), 0, (float3)(0)};
    return none;
}

INLINE float3 arrival_irradiance(const arrival *sample, const place *at)
{
    return sample->light * place_cosine(at, sample->direction);
}

/* Dims an arrival by what lies in its way, and shortens it to where it was stopped. */
INLINE void arrival_shade(world *w, arrival *sample, const place *at)
{
    if (largest(arrival_irradiance(sample, at)) <= 0) {
        *sample = arrival_none();
        return;
    }
    ray r = ray_make(at->position, sample->direction, sample->distance, at->viewer);
    sample->light *= transmittance(w, &r, true);
    sample->distance = r.end;
}

/* `out` is a direction in the light's frame. */
INLINE float profile_candela(const world *w, __global const light_record *light, float3 out)
{
    float row = atan2(sqrt(out.x * out.x + out.y * out.y), -out.z) / PI * (float)(light->rows - 1);
    float column = fraction(atan2(out.y, out.x) / (2 * PI) + 1) * (float)light->columns;
    uint top = min((uint)row, light->rows - 1), bottom = min(top + 1, light->rows - 1);
    uint left = min((uint)column, light->columns - 1), right = (left + 1) % light->columns;
    __global const float *upper = w->candelas + light->first_candela + top * light->columns;
    __global const float *lower = w->candelas + light->first_candela + bottom * light->columns;
    float across = column - (float)left;
    return mix(mix(upper[left], upper[right], across), mix(lower[left], lower[right], across),
               row - (float)top);
}

/* The part of a beam that is framed as a rectangle: a projector's edge, and any lamp's map. */
INLINE float3 frame_filter(const world *w, __global const light_record *light, float3 out)
{
    if (out.z >= 0)
        return 0;
    float2 from_middle = (float2)(out.x, -out.y) / (-2 * out.z * load2(light->extent));
    float inside = 0.5F - largest(magnitudes((float3)(from_middle, 0)));
    if (inside <= 0)
        return 0;
    float edge = light->beam == BEAM_PROJECTOR ? saturate(2 * inside / light->fade) : 1.0F;
    return edge *
           (light->map.first_pixel ? texture_read(w, &light->map, from_middle + 0.5F).xyz : (float3)(1));
}

INLINE float3 lamp_beam(const world *w, __global const light_record *light, float3 towards)
{
    float3 beam = load3(light->intensity);
    if (light->beam == BEAM_POINT)
        return beam;
    float3 out = transform_back(&light->frame, -towards);
    if (light->beam == BEAM_SPOT)
        beam *= square(
            saturate((-out.z - light->cos_outer) / greater(light->cos_inner - light->cos_outer, 1e-6F)));
    else if (light->beam == BEAM_PROFILE)
        beam *= profile_candela(w, light, out);
    if (light->beam == BEAM_PROJECTOR || light->map.first_pixel)
        beam *= frame_filter(w, light, out);
    return beam;
}

INLINE float range_fade(float range, float distance)
{
    return saturate(1 - square(square(lesser(distance / range, 1.0F))));
}

INLINE float area_of(__global const light_record *light)
{
    return (light->beam == BEAM_DISC ? PI : 4) * light->extent.x * light->extent.y;
}

/* Close to an area light, sampling its surface has no bound on its variance. There a share of the samples
 * leave as paths do and see whether they meet it. */
INLINE arrival area_arrival(__global const light_record *light, const place *at, float2 random)
{
    float3 origin = transform_back(&light->frame, at->position - load3(light->frame.translation));
    if (origin.z >= 0)
        return arrival_none();
    bool is_disc = light->beam == BEAM_DISC;
    float2 extent = load2(light->extent);
    float area = area_of(light);
    float3 gap = GREATER(magnitudes(origin) - (float3)(extent, 0), (float3)(0));
    float path_share = !place_is_in_space(at) && dot3(gap, gap) < 0.1F * area ? 0.5F : 0.0F;

    float3 step;
    if (random.x < path_share) {
        random.x /= path_share;
        step = transform_back(&light->frame, basis_apply(basis_around(at->normal), cosine_direction(random)));
        if (step.z <= 0)
            return arrival_none();
        step *= -origin.z / step.z;
        float3 met = (float3)((origin.xy + step.xy) / extent, 0);
        if ((is_disc ? dot3(met, met) : largest(magnitudes(met))) > 1)
            return arrival_none();
    } else {
        random.x = (random.x - path_share) / (1 - path_share);
        step = (float3)((is_disc ? disc_point(random) : 2 * random - 1) * extent, 0) - origin;
    }

    float distance = length3(step);
    float3 direction = transform_direction(&light->frame, step / distance);
    float density = (1 - path_share) * distance * distance * distance / (area * step.z) +
                    path_share * place_density(at, direction);
    arrival sample = {direction, distance * (1 - 1e-4F),
                      load3(light->intensity) * (range_fade(light->range, distance) / density)};
    return sample;
}

/* The light of one source as if nothing stood in its way, and the ray that would tell, which starts at `eye`.
 * A bulb or a sun's disc only softens shadows: the light itself comes from its middle. */
SHARED arrival light_arrival(const world *w, __global const light_record *light, const place *at, float3 eye,
                             float2 random, ray *shadow)
{
    arrival sample;
    float3 target; /* from the eye */
    if (light->beam == BEAM_SUN) {
        sample.direction = target = load3(light->frame.column[2]);
        sample.distance = FAR_AWAY;
        sample.light = load3(light->intensity);
    } else if (light->beam >= BEAM_RECTANGLE) {
        sample = area_arrival(light, at, random);
        target = at->position - eye + sample.direction * sample.distance;
    } else {
        float3 step = load3(light->frame.translation) - at->position;
        sample.distance = greater(length3(step), 1e-9F);
        sample.direction = step / sample.distance;
        sample.light = lamp_beam(w, light, sample.direction) *
                       (range_fade(light->range, sample.distance) / square(sample.distance));
        target = load3(light->frame.translation) - eye;
    }
    if (light->radius > 0)
        target +=
            basis_apply(basis_around(sample.direction), (float3)(disc_point(random) * light->radius, 0));

    float length = greater(length3(target), 1e-18F);
    *shadow =
        ray_make(eye, target / length, light->beam == BEAM_SUN ? FAR_AWAY : length * (1 - 1e-5F), at->viewer);
    return sample;
}

INLINE float3 light_visibility(world *w, __global const light_record *light, ray *shadow)
{
    return light->flags & LIGHT_HAS_SHADOWS ? transmittance(w, shadow, true) : (float3)(1);
}

/* Whether an edit can have changed what a shadow ray finds: nothing that stayed as it was blocks it. */
INLINE bool shadow_is_in_doubt(world *w, __global const light_record *light, ray *shadow)
{
    return largest(light_visibility(w, light, shadow)) > 0 ||
           change_is_near(w, shadow->origin + shadow->direction * shadow->end, shadow->end * 1e-5F);
}

/* One sample of one source, with its shadow. */
INLINE arrival light_sample(world *w, __global const light_record *light, const place *at, float2 random)
{
    ray shadow;
    arrival sample = light_arrival(w, light, at, at->position, random, &shadow);
    if (largest(arrival_irradiance(&sample, at)) <= 0 ||
        ((light->flags & LIGHT_HAS_SHADOWS) && place_sees_splash(at, sample.direction * sample.distance)))
        return arrival_none();
    sample.light *= light_visibility(w, light, &shadow);
    return sample;
}

/* Whether any shadow ray to a light, from within `width` of a point, can pass a changed box. */
INLINE bool light_passes_change(const world *w, __global const light_record *light, float3 position,
                                float width)
{
    if (light->beam != BEAM_SUN) {
        width += 2 * (light->beam >= BEAM_RECTANGLE ? light->extent.x + light->extent.y : light->radius);
        float3 middle = load3(light->frame.translation);
        return change_overlaps(w, LESSER(position, middle) - width, GREATER(position, middle) + width) &&
               change_is_crossed(w, position, middle - position, 1, width);
    }
    float furthest = 0;
    for (uint i = 0; i < w->frame->change_count && light->radius > 0; i++)
        furthest = greater(furthest, length3(GREATER(load3(w->changes[i].high) - position,
                                                     position - load3(w->changes[i].low))));
    return change_is_crossed(w, position, load3(light->frame.column[2]), FAR_AWAY,
                             width + 2 * light->radius * furthest);
}

/* The share of a light that a texel sums exactly. It is smooth, so the rest can be filtered. */
INLINE float light_near_share(__global const light_record *light, float3 position)
{
    if (light->near_radius == FAR_AWAY)
        return 1;
    float part = length3(load3(light->frame.translation) - position) / light->near_radius;
    float t = saturate((1 - part) / (1 - NEAR_FADE_START));
    return t * t * (3 - 2 * t);
}

/* One sample of the direct light that texels do not sum exactly. */
INLINE arrival far_lamps_sample(world *w, const place *at, float2 random)
{
    choice chosen = light_tree_choose(w->lamp_nodes, at, CHOOSE_FAR, random.x);
    if (chosen.index == NONE || !(w->lights[chosen.index].flags & LIGHT_IS_DIRECT))
        return arrival_none();
    __global const light_record *lamp = w->lights + chosen.index;
    arrival sample = light_sample(w, lamp, at, (float2)(chosen.random, random.y));
    sample.light *= (1 - light_near_share(lamp, at->position)) / chosen.chance;
    return sample;
}

/* The tree does not know which lamps are behind walls, and the patches do. The tree and the favourite share
 * that lamp's light as if the tree chose it with this chance, which is unbiased whatever it is. */
#define ASSUMED_CHANCE 0.3F

INLINE choice lamp_choose(const world *w, const place *at, purpose aim, float random)
{
    float rest = 1 - at->preference, either = at->preference + rest * ASSUMED_CHANCE;
    if (random < at->preference) {
        choice favourite = {at->favourite, either, random / at->preference};
        return favourite;
    }
    choice chosen =
        light_tree_choose(w->lamp_nodes, at, aim, lesser((random - at->preference) / rest, 0x1.fffffep-1F));
    chosen.chance *= at->preference > 0 && chosen.index == at->favourite ? either / ASSUMED_CHANCE : rest;
    return chosen;
}

/* An estimate of the irradiance from all suns and lamps, as it is to bounce. */
INLINE float3 lights_bounced(world *w, const place *at, sampler *numbers)
{
    uint sun_count = w->frame->sun_count;
    float3 sum = 0;
    for (uint i = 0; i <= sun_count && i < w->frame->light_count; i++) {
        bool is_sun = i < sun_count;
        float2 random = !is_sun || w->lights[i].radius > 0 ? sampler_next(numbers) : (float2)(0);
        choice chosen = {i, 1, random.x};
        if (!is_sun)
            chosen = lamp_choose(w, at, CHOOSE_ANY, random.x);
        if (chosen.index == NONE)
            break;
        arrival sample = light_sample(w, w->lights + chosen.index, at, (float2)(chosen.random, random.y));
        sum += arrival_irradiance(&sample, at) * (w->lights[chosen.index].indirect / chosen.chance);
    }
    return sum;
}
