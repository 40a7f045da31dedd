/* Emitting surfaces and the sky. Paths can meet these and can aim at them, so the two ways share the light by
 * the power heuristic. `ratio` is always the number of aimed samples over the number of paths. */

INLINE float power_heuristic(float own, float other)
{
    return own > 0 ? 1 / (1 + square(lesser(other / own, 1e18F))) : 0.0F;
}

INLINE float3 sky_pixel(const world *w, uint column, uint row)
{
    __global const sky_record *sky = &w->frame->sky;
    return GREATER(pixel_read(w, sky->first_pixel, sky->flags, row * sky->width + column).xyz, (float3)(0));
}

/* The radiance of the sky for a path that left `from`. The image's middle lies towards +X. */
SHARED float3 sky_met(const world *w, const place *from, float3 direction, float ratio)
{
    __global const sky_record *sky = &w->frame->sky;
    if (!sky->first_pixel)
        return load3(sky->color);
    float u = fraction(atan2(direction.z, direction.x) / (2 * PI) + 1.5F + sky->turn);
    float v = atan2(sqrt(square(direction.x) + square(direction.z)), direction.y) / PI;
    float3 pixel = sky_pixel(w, min((uint)(u * (float)sky->width), sky->width - 1),
                             min((uint)(v * (float)sky->height), sky->height - 1));
    return load3(sky->color) * pixel *
           power_heuristic(place_density(from, direction), ratio * luminance(pixel) / sky->integral);
}

/* `sums` rise to 1. Yields the first that exceeds `random`, and rescales that to the step which it fell in.
 */
INLINE uint sums_search(__global const float *sums, uint count, float *random)
{
    uint low = 0, high = count - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sums[middle] > *random)
            high = middle;
        else
            low = middle + 1;
    }
    float before = low ? sums[low - 1] : 0.0F;
    *random = saturate((*random - before) / greater(sums[low] - before, 1e-18F));
    return low;
}

/* Aims at a sky image in proportion to its luminance. `sky_sums` holds the rows, then each row's pixels. */
SHARED arrival sky_aim(const world *w, const place *at, float2 random, float ratio)
{
    __global const sky_record *sky = &w->frame->sky;
    float down = random.x, across = random.y;
    uint row = sums_search(w->sky_sums, sky->height, &down);
    uint column = sums_search(w->sky_sums + sky->height + row * sky->width, sky->width, &across);
    float y = mix(cospi((float)row / (float)sky->height), cospi((float)(row + 1) / (float)sky->height), down);
    float2 around = circle_point(fraction(((float)column + across) / (float)sky->width + 1.5F - sky->turn));
    around *= sqrt(greater(1 - y * y, 0.0F));

    float3 pixel = sky_pixel(w, column, row), direction = (float3)(around.x, y, around.y);
    float density = luminance(pixel) / sky->integral;
    if (!(density > 0))
        return arrival_none();
    float weight = power_heuristic(ratio * density, place_density(at, direction));
    arrival sample = {direction, FAR_AWAY, load3(sky->color) * pixel * (weight / density)};
    return sample;
}

INLINE hit emitter_point(emitter_record emitter, float2 random)
{
    float root = sqrt(random.x);
    hit point = {0, root * random.y, root * (1 - random.y), emitter.instance, emitter.triangle};
    return point;
}

INLINE float3 emitter_doubled_area(const world *w, const hit *found)
{
    __global const vec3 *corners = hit_triangle(w, found)->corners;
    __global const affine *to_world = &w->instances[found->instance].to_world;
    return cross3(transform_direction(to_world, load3(corners[1]) - load3(corners[0])),
                  transform_direction(to_world, load3(corners[2]) - load3(corners[0])));
}

/* Per solid angle, of aiming at a point of a triangle once it is chosen. */
INLINE float emitter_density(const world *w, const hit *found, float3 direction)
{
    float seen = dot3(emitter_doubled_area(w, found), direction);
    return 2 * square(found->distance) / greater(greater(seen, -seen), 1e-30F);
}

/* The share of an emitter's light that falls to the path which met it. */
SHARED float emitter_met_share(const world *w, const place *from, float3 direction, const hit *found,
                               float ratio)
{
    uint first = w->instances[found->instance].first_emitter;
    uint lane = first == NONE || !w->frame->has_emitters ? NONE : w->emitter_lanes[first + found->triangle];
    if (lane == NONE)
        return 1;
    float aimed = light_tree_chance(w->emitter_nodes, from, lane) * emitter_density(w, found, direction);
    return power_heuristic(place_density(from, direction), ratio * aimed);
}

SHARED arrival emitter_aim(const world *w, const place *at, float2 random, float ratio)
{
    choice chosen = light_tree_choose(w->emitter_nodes, at, CHOOSE_ANY, random.x);
    if (chosen.index == NONE)
        return arrival_none();
    emitter_record emitter = w->emitters[chosen.index];
    if (!instance_is_seen(w, emitter.instance, at->viewer))
        return arrival_none();
    hit target = emitter_point(emitter, (float2)(chosen.random, random.y));
    __global const instance_record *instance = w->instances + emitter.instance;
    float3 step = hit_position(w, &target) - at->position;
    if (place_sees_splash(at, step))
        return arrival_none();
    target.distance = length3(step);
    float3 direction = unit(step);

    coating coat = coating_at(w, &target);
    float approach = dot3(hit_face(w, &target), direction);
    float density = chosen.chance * emitter_density(w, &target, direction);
    if (!(density > 0) || (approach > 0 && !(coat.flags & MATERIAL_DOUBLE_SIDED)))
        return arrival_none();
    float short_by =
        (instance->epsilon + target.distance * BOX_ROUNDING) / greater(greater(approach, -approach), 1e-6F);
    float weight = power_heuristic(ratio * density, place_density(at, direction));
    arrival sample = {direction, greater(target.distance - short_by, 0.0F),
                      coat.emission * (weight / density)};
    return sample;
}

enum {
    GLOW_EMITTERS,
    GLOW_SKY,
    GLOW_KINDS
};

/* A sky of one colour is never aimed at: paths already leave in just the right proportions. */
INLINE bool glow_is_aimed_at(const world *w, uint kind)
{
    return kind == GLOW_SKY ? w->frame->sky.first_pixel : w->frame->has_emitters;
}

INLINE arrival glow_aim(const world *w, uint kind, const place *at, float2 random, float ratio)
{
    return kind == GLOW_SKY ? sky_aim(w, at, random, ratio) : emitter_aim(w, at, random, ratio);
}

INLINE arrival glow_sample(world *w, uint kind, const place *at, float2 random, float ratio)
{
    arrival sample = glow_aim(w, kind, at, random, ratio);
    arrival_shade(w, &sample, at);
    return sample;
}
