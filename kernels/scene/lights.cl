/* The types of light that are no part of the geometry: suns, point and spot lights, IES profiles, projectors,
 * rectangles and discs. */

/* A point is close to an area light if its squared distance is under this fraction of the light's area. */
#define AREA_CLOSE_RANGE 0.1F
/* The fraction of such a point's samples that are BSDF samples. */
#define AREA_BSDF_FRACTION 0.5F
/* As fractions of its length: a shadow ray stops this far short of its light, so that a surface on which the
 * light is mounted does not block it. */
#define AREA_SHADOW_GAP 1e-4F
#define SHADOW_GAP 1e-5F

/* Interpolates an IES profile. `out` is a direction in the light's frame. */
INLINE float profile_candela(const kernel_globals *kg, __global const light_record *light, float3 out)
{
    float row = atan2(sqrt(out.x * out.x + out.y * out.y), -out.z) / PI * (float)(light->rows - 1);
    float column = fraction(atan2(out.y, out.x) / (2 * PI) + 1) * (float)light->columns;
    uint top = min((uint)row, light->rows - 1), bottom = min(top + 1, light->rows - 1);
    uint left = min((uint)column, light->columns - 1), right = (left + 1) % light->columns;
    __global const float *upper = kg->candelas + light->first_candela + top * light->columns;
    __global const float *lower = kg->candelas + light->first_candela + bottom * light->columns;
    float across = column - (float)left;
    return mix(mix(upper[left], upper[right], across), mix(lower[left], lower[right], across),
               row - (float)top);
}

/* Returns the factor for light that leaves through a rectangular frustum: a projector's soft edge, times the
 * map that any lamp may project. */
INLINE float3 projection_filter(const kernel_globals *kg, __global const light_record *light, float3 out)
{
    if (out.z >= 0)
        return 0;
    float2 from_centre = (float2)(out.x, -out.y) / (-2 * out.z * load2(light->extent));
    float inside = 0.5F - largest(magnitudes((float3)(from_centre, 0)));
    if (inside <= 0)
        return 0;
    float edge = light->kind == LIGHT_KIND_PROJECTOR ? saturate(2 * inside / light->fade) : 1.0F;
    return edge *
           (light->map.first_pixel ? texture_read(kg, &light->map, from_centre + 0.5F).xyz : (float3)(1));
}

/* Returns a spot's factor for the unit direction `out`. Half the squared chord to the axis is the versine. */
INLINE float spot_falloff(__global const light_record *light, float3 out)
{
    float3 chord = out + (float3)(0, 0, 1);
    return square(saturate((light->outer_versine - 0.5F * dot3(chord, chord)) / light->penumbra));
}

/* Returns the intensity that a punctual lamp sends to a point which sees it in the direction `to_light`. */
INLINE float3 lamp_intensity(const kernel_globals *kg, __global const light_record *light, float3 to_light)
{
    float3 intensity = load3(light->intensity);
    if (light->kind == LIGHT_KIND_POINT)
        return intensity;
    float3 out = transform_transposed(&light->frame, -to_light);
    if (light->kind == LIGHT_KIND_SPOT)
        intensity *= spot_falloff(light, out);
    else if (light->kind == LIGHT_KIND_PROFILE)
        intensity *= profile_candela(kg, light, out);
    if (light->kind == LIGHT_KIND_PROJECTOR || light->map.first_pixel)
        intensity *= projection_filter(kg, light, out);
    return intensity;
}

/* Returns the versine of the cone that holds all of a lamp's light. */
INLINE float lamp_opening(__global const light_record *light)
{
    return light->kind == LIGHT_KIND_SPOT ? light->outer_versine : 1 - greater(light->cone, -1.0F);
}

/* Samples that cone uniformly, in the light's frame. */
INLINE float3 lamp_direction(__global const light_record *light, float2 random)
{
    float versine = lamp_opening(light) * random.x;
    return (float3)(circle_point(random.y) * sqrt(greater(versine * (2 - versine), 0.0F)), versine - 1);
}

/* Fades a lamp to nothing at its range, with the window that glTF's punctual lights use. */
INLINE float range_fade(float range, float distance)
{
    return saturate(1 - square(square(lesser(distance / range, 1.0F))));
}

INLINE float light_area(__global const light_record *light)
{
    return (light->kind == LIGHT_KIND_DISC ? PI : 4) * light->extent.x * light->extent.y;
}

/* Samples a rectangle or a disc. Close to the light, area sampling has unbounded variance, so some samples
 * there are BSDF samples that may hit it. One-sample MIS with the balance heuristic combines the two. */
INLINE light_sample area_light_sample(__global const light_record *light, const surface_point *at,
                                      float2 random)
{
    float3 origin = transform_transposed(&light->frame, at->position - load3(light->frame.translation));
    if (origin.z >= 0)
        return light_sample_none();
    bool is_disc = light->kind == LIGHT_KIND_DISC;
    float2 extent = load2(light->extent);
    float area = light_area(light);
    float3 gap = GREATER(magnitudes(origin) - (float3)(extent, 0), (float3)(0));
    float bsdf_fraction =
        !point_is_in_space(at) && dot3(gap, gap) < AREA_CLOSE_RANGE * area ? AREA_BSDF_FRACTION : 0.0F;

    float3 step;
    if (random.x < bsdf_fraction) {
        random.x /= bsdf_fraction;
        step = transform_transposed(&light->frame,
                                    basis_apply(basis_around(at->normal), cosine_direction(random)));
        if (step.z <= 0)
            return light_sample_none();
        step *= -origin.z / step.z;
        float3 on_plane = (float3)((origin.xy + step.xy) / extent, 0);
        if ((is_disc ? dot3(on_plane, on_plane) : largest(magnitudes(on_plane))) > 1)
            return light_sample_none();
    } else {
        random.x = (random.x - bsdf_fraction) / (1 - bsdf_fraction);
        step = (float3)((is_disc ? disc_point(random) : 2 * random - 1) * extent, 0) - origin;
    }

    float distance = length3(step);
    float3 direction = transform_direction(&light->frame, step / distance);
    float pdf = (1 - bsdf_fraction) * distance * distance * distance / (area * step.z) +
                bsdf_fraction * bsdf_pdf(at, direction);
    light_sample sample = {direction, distance * (1 - AREA_SHADOW_GAP),
                           load3(light->intensity) * (range_fade(light->range, distance) / pdf)};
    return sample;
}

/* Samples a light as if nothing blocked it, and sets up its shadow ray from `shadow_origin`. The radius of a
 * bulb or a sun only softens the shadow: the light itself comes from its centre. */
SHARED light_sample light_sample_unshadowed(const kernel_globals *kg, __global const light_record *light,
                                            const surface_point *at, float3 shadow_origin, float2 random,
                                            ray *shadow)
{
    light_sample sample;
    float3 target; /* relative to the shadow ray's origin */
    if (light->kind == LIGHT_KIND_SUN) {
        sample.direction = target = load3(light->frame.column[2]);
        sample.distance = FAR_AWAY;
        sample.light = load3(light->intensity);
    } else if (light->kind >= LIGHT_KIND_RECTANGLE) {
        sample = area_light_sample(light, at, random);
        target = at->position - shadow_origin + sample.direction * sample.distance;
    } else {
        float3 step = load3(light->frame.translation) - at->position;
        sample.distance = greater(length3(step), LEAST_LIGHT_DISTANCE);
        sample.direction = step / sample.distance;
        sample.light = lamp_intensity(kg, light, sample.direction) *
                       (range_fade(light->range, sample.distance) / square(sample.distance));
        target = load3(light->frame.translation) - shadow_origin;
    }
    if (light->radius > 0)
        target +=
            basis_apply(basis_around(sample.direction), (float3)(disc_point(random) * light->radius, 0));

    float length = greater(length3(target), TINY_LENGTH);
    *shadow = ray_make(shadow_origin, target / length,
                       light->kind == LIGHT_KIND_SUN ? FAR_AWAY : length * (1 - SHADOW_GAP), at->lod);
    return sample;
}

INLINE float3 light_visibility(kernel_globals *kg, __global const light_record *light, ray *shadow)
{
    return light->flags & LIGHT_HAS_SHADOWS ? trace_transmittance(kg, shadow, true) : (float3)(1);
}

/* Samples a light, and traces the shadow ray. */
INLINE light_sample light_sample_shadowed(kernel_globals *kg, __global const light_record *light,
                                          const surface_point *at, float2 random)
{
    ray shadow;
    light_sample sample = light_sample_unshadowed(kg, light, at, at->position, random, &shadow);
    if (largest(light_sample_irradiance(&sample, at)) <= 0 ||
        ((light->flags & LIGHT_HAS_SHADOWS) &&
         point_is_covered_by_vpls(at, sample.direction * sample.distance)))
        return light_sample_none();
    sample.light *= light_visibility(kg, light, &shadow);
    return sample;
}

/* Returns the share of a light that belongs to a texel's direct term. The rest belongs to the bounce term,
 * and can be filtered there because the share changes smoothly. */
INLINE float light_near_share(__global const light_record *light, float3 position)
{
    if (light->near_radius == FAR_AWAY)
        return 1;
    float part = length3(load3(light->frame.translation) - position) / light->near_radius;
    float t = saturate((1 - part) / (1 - NEAR_FADE_START));
    return t * t * (3 - 2 * t);
}
