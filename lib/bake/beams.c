#include "bake/beams.h"

#include "bake/level.h"
#include "bake/light_tree.h"
#include "bake/seed.h"

#include <string.h>

/* Half the widest field that a rectangle can frame. */
#define WIDEST_FRAME 1.5707F
#define CONE_SLACK 2e-6F /* covers rounding */
#define SHARPEST_FADE_COSINE 0.99999

static void profile_update(level *world, const scene_light *light, resident_light *resident)
{
    blob *profile = light && light->type == LIGHT_IES ? light->profile.candela : NULL;
    if (blob_equal(profile, resident->profile))
        return;
    store_return(&world->memory, BUFFER_CANDELAS, &resident->candelas);
    blob_release(resident->profile);
    resident->profile = blob_retain(profile);
    resident->profile_peak = 0;
    if (!profile)
        return;
    resident->candelas =
        store_add(&world->memory, BUFFER_CANDELAS, profile->size / sizeof(float), profile->data);
    for (uint32_t i = 0; i < resident->candelas.count; i++)
        resident->profile_peak = fmaxf(resident->profile_peak, ((const float *)profile->data)[i]);
}

static void frame_fill(level *world, const scene_light *light, float half_field, light_record *record)
{
    record->map = images_texture(world, light->map);
    float aspect = light->aspect > 0         ? light->aspect
                   : record->map.first_pixel ? (float)record->map.width / (float)record->map.height
                                             : 1;
    float height = tanf(CLAMP(half_field, 1e-6F, WIDEST_FRAME));
    record->extent = (vec2){height * aspect, height};
}

/* Yields the most candela of each unit of intensity. */
static float shape_fill(level *world, const scene_light *light, const resident_light *resident,
                        light_record *record)
{
    switch (light->type) {
    case LIGHT_SUN:
        record->beam = BEAM_SUN;
        record->radius = tanf(MIN(light->angle / 2, WIDEST_FRAME));
        record->frame.translation = vec3_splat(0);
        return 1;
    case LIGHT_POINT:
        record->beam = BEAM_POINT;
        return 1;
    case LIGHT_SPOT:
    case LIGHT_IES:
        record->beam = resident->profile ? BEAM_PROFILE : BEAM_SPOT;
        record->cos_inner = cosf(light->inner), record->cos_outer = cosf(light->outer);
        frame_fill(world, light, light->outer, record);
        if (!resident->profile)
            return 1;
        record->first_candela = resident->candelas.first;
        record->rows = light->profile.rows, record->columns = light->profile.columns;
        if (light->peak > 0 && resident->profile_peak > 0)
            record->intensity = vec3_scale(record->intensity, light->peak / resident->profile_peak);
        return resident->profile_peak;
    case LIGHT_PROJECTOR:
        record->beam = BEAM_PROJECTOR;
        record->fade =
            (float)acos(fmin(cos((double)light->angle * (1 - light->penumbra)), SHARPEST_FADE_COSINE));
        frame_fill(world, light, light->angle, record);
        return 1;
    case LIGHT_AREA:
        break;
    }
    bool is_disc = light->shape == LIGHT_DISC;
    record->beam = is_disc ? BEAM_DISC : BEAM_RECTANGLE;
    record->extent =
        is_disc ? (vec2){light->radius, light->radius} : (vec2){light->size.x / 2, light->size.y / 2};
    record->radius = 0;
    return (is_disc ? PI : 4) * record->extent.x * record->extent.y;
}

static float cone_of(const light_record *light)
{
    if (light->beam == BEAM_SPOT)
        return light->cos_outer - CONE_SLACK;
    if (light->beam == BEAM_PROJECTOR || light->map.first_pixel)
        return cosf(atanf(hypotf(light->extent.x, light->extent.y))) - CONE_SLACK;
    return light->beam >= BEAM_RECTANGLE ? LIGHT_ONE_SIDED : LIGHT_ALL_AROUND;
}

static content_hash beam_hash(const level *world, const scene_light *light, const resident_light *resident)
{
    light_record form = resident->record;
    form.intensity = vec3_splat(0), form.indirect = 0;
    content_hash profile = resident->profile ? resident->profile->hash : (content_hash){0};
    return images_hash(world, content_hash_join(content_hash_of(&form, sizeof form), profile), light->map);
}

void beam_update(level *world, const scene_light *light, resident_light *resident)
{
    profile_update(world, light, resident);
    resident->is_on = false;
    if (!light || light->mode == LIGHT_OFF)
        return;
    resident->style = scene_style_number(world->scene, light->style);
    light_record *record = &resident->record;
    *record = (light_record){
        .frame = light->frame,
        .near_radius = FAR_AWAY,
        .range = light->range > 0 ? light->range : FAR_AWAY,
        .intensity = vec3_scale(light->color, light->intensity),
        .indirect = light->indirect,
        .radius = light->radius,
        .channel = NONE,
    };
    record->frame.translation = vec3_subtract(light->frame.translation, world->origin);
    record->seed = seed_of(&light->item);

    float candela = shape_fill(world, light, resident, record);
    record->flags = (light->mode == LIGHT_BAKED && !world->settings->indirect_only ? LIGHT_IS_DIRECT : 0) |
                    (light->shadows ? LIGHT_HAS_SHADOWS : 0) |
                    (light->type == LIGHT_AREA || (record->radius > 0 && light->shadows) ? LIGHT_IS_SOFT : 0);
    record->cone = cone_of(record);
    resident->strength = candela * vec3_largest(record->intensity);
    resident->is_on = resident->strength > 0;
    resident->beam = beam_hash(world, light, resident);
}

float beam_size(const light_record *light)
{
    return light->beam >= BEAM_RECTANGLE ? hypotf(light->extent.x, light->extent.y) : light->radius;
}

float beam_reach(const light_record *light)
{
    return MIN(light->range + beam_size(light), FAR_AWAY);
}
