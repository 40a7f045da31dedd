#include "bake/invalidate/shadow_volumes.h"

#include "base/box_sweep.h"

static bool is_within(const light_record *light, float radius, box bounds)
{
    vec3 at = light->frame.translation;
    vec3 gap =
        vec3_max(vec3_max(vec3_subtract(bounds.low, at), vec3_subtract(at, bounds.high)), vec3_splat(0));
    return vec3_dot(gap, gap) < radius * radius;
}

bool shadow_volumes_may_light(const source_set *sources, box bounds)
{
    bool is_lit = sources->constants.sun_count > 0;
    for (word i = 0; i < sources->constants.light_count && !is_lit; i++)
        is_lit = is_within(&sources->lights.items[i], sources->lights.items[i].near_radius, bounds);
    return is_lit;
}

bool shadow_volumes_sun_passes(const light_record *sun, box from, box caster)
{
    box towards = box_grow((box){sun->frame.column[2], sun->frame.column[2]}, sun->radius);
    return box_sweep_meets(from, towards, INFINITY, caster);
}

static bool shadow_falls_on(const shadow *cast, box bounds)
{
    const light_record *light = cast->light;
    if (light->kind == LIGHT_KIND_SUN)
        return box_is_empty(cast->caster) || shadow_volumes_sun_passes(light, bounds, cast->caster);
    if (!is_within(light, light->near_radius, bounds))
        return false;
    box bulb = box_grow((box){light->frame.translation, light->frame.translation}, light_size(light));
    box steps = {vec3_subtract(bulb.low, bounds.low), vec3_subtract(bulb.high, bounds.high)};
    return box_is_empty(cast->caster) || box_sweep_meets(bounds, steps, 1, cast->caster);
}

bool shadow_volumes_reach(const shadow_array *shadows, box bounds)
{
    for (size_t i = 0; i < shadows->count; i++)
        if (shadow_falls_on(&shadows->items[i], bounds))
            return true;
    return false;
}

static bool any_shadow_falls_on(const void *shadows, box bounds, float texel_size)
{
    (void)texel_size;
    return shadow_volumes_reach(shadows, bounds);
}

void shadow_volumes_add(shadow_array *shadows, const light_record *light, const scene_change *change)
{
    for (size_t i = 0; i < change->boxes.count && (light->flags & LIGHT_HAS_SHADOWS); i++)
        if (is_within(light, light->near_radius + light_size(light), change->boxes.items[i]))
            ARRAY_PUSH(*shadows, (shadow){light, change->boxes.items[i]});
}

static word lights_send(const source_set *sources, const shadow_array *shadows)
{
    index_array lights = {0};
    for (size_t i = 0; i < shadows->count; i++)
        if (i == 0 || shadows->items[i].light != shadows->items[i - 1].light)
            ARRAY_PUSH(lights, (uint32_t)(shadows->items[i].light - sources->lights.items));
    workspace_write(sources->space, BUFFER_REVIEWED_LIGHTS, 0, lights.count, lights.items);
    word count = (word)lights.count;
    ARRAY_FREE(lights);
    return count;
}

word shadow_volumes_find_blocks(const device_scene *resident, const source_set *sources, id_queue *blocks)
{
    shadow_array shadows = {0};
    for (word i = 0; i < sources->constants.light_count + sources->constants.edited_light_count; i++) {
        const light_record *light = &sources->lights.items[i];
        if (!(light->flags & LIGHT_IS_DIRECT) && light->channel == NONE)
            continue;
        if (i >= sources->constants.light_count)
            ARRAY_PUSH(shadows, (shadow){light, box_empty()});
        else
            shadow_volumes_add(&shadows, light, &resident->change);
    }
    if (shadows.count)
        device_scene_find_blocks(resident, any_shadow_falls_on, &shadows, blocks);
    word count = lights_send(sources, &shadows);
    ARRAY_FREE(shadows);
    return count;
}
