#include "bake/scene/light_records.h"

#include "bake/scene/device_scene.h"
#include "bake/scene/light_tree.h"
#include "bake/scene/seed.h"

#include <float.h>
#include <string.h>

/* In radians: half the widest field that a rectangle can frame, which is just under a right angle. */
#define WIDEST_FRAME 1.5707F
/* A cone's cosine is widened by this, to cover rounding. */
#define CONE_SLACK 2e-6F
/* As a share of a spot's cone: its narrowest penumbra, which keeps its falloff finite. */
#define LEAST_PENUMBRA 1e-6
/* The cosine of the narrowest fade that a projector's edge can have, as the light model gives it. */
#define SHARPEST_FADE_COSINE 0.99999

static void profile_update(const device_scene *resident, const scene_light *given, resident_light *light)
{
    blob *profile = given && given->type == LIGHT_IES ? given->profile.candela : NULL;
    if (blob_equal(profile, light->profile))
        return;
    allocator_return(resident->memory, BUFFER_CANDELAS, &light->candelas);
    blob_release(light->profile);
    light->profile = blob_retain(profile);
    light->profile_peak = 0;
    if (!profile)
        return;
    light->candelas =
        allocator_add(resident->memory, BUFFER_CANDELAS, profile->size / sizeof(float), profile->data);
    for (uint32_t i = 0; i < light->candelas.count; i++)
        light->profile_peak = fmaxf(light->profile_peak, ((const float *)profile->data)[i]);
}

static void frame_fill(const device_scene *resident, const scene_light *given, float half_field,
                       light_record *record)
{
    record->map = images_texture(resident->images, resident->snapshot, given->map);
    float aspect = given->aspect > 0         ? given->aspect
                   : record->map.first_pixel ? (float)record->map.width / (float)record->map.height
                                             : 1;
    float height = tanf(CLAMP(half_field, 1e-6F, WIDEST_FRAME));
    record->extent = (vec2){height * aspect, height};
}

/* Returns 1 - cos(angle), without the cancellation. */
static double versine(double angle)
{
    return 2 * sin(angle / 2) * sin(angle / 2);
}

/* Fills in what depends on the type of light, and returns its most candela for each unit of intensity. */
static float type_fill(const device_scene *resident, const scene_light *given, const resident_light *light,
                       light_record *record)
{
    switch (given->type) {
    case LIGHT_SUN:
        record->kind = LIGHT_KIND_SUN;
        record->radius = tanf(MIN(given->angle / 2, WIDEST_FRAME));
        record->frame.translation = vec3_splat(0);
        return 1;
    case LIGHT_POINT:
        record->kind = LIGHT_KIND_POINT;
        return 1;
    case LIGHT_SPOT:
    case LIGHT_IES:
        record->kind = light->profile ? LIGHT_KIND_PROFILE : LIGHT_KIND_SPOT;
        record->outer_versine = (float)versine(given->outer);
        record->penumbra = (float)fmax(versine(given->outer) - versine(given->inner),
                                       LEAST_PENUMBRA * versine(given->outer) + FLT_MIN);
        frame_fill(resident, given, given->outer, record);
        if (!light->profile)
            return 1;
        record->first_candela = light->candelas.first;
        record->rows = given->profile.rows, record->columns = given->profile.columns;
        if (given->peak > 0 && light->profile_peak > 0)
            record->intensity = vec3_scale(record->intensity, given->peak / light->profile_peak);
        return light->profile_peak;
    case LIGHT_PROJECTOR:
        record->kind = LIGHT_KIND_PROJECTOR;
        record->fade =
            (float)acos(fmin(cos((double)given->angle * (1 - given->penumbra)), SHARPEST_FADE_COSINE));
        frame_fill(resident, given, given->angle, record);
        return 1;
    case LIGHT_AREA:
        break;
    }
    bool is_disc = given->shape == LIGHT_DISC;
    record->kind = is_disc ? LIGHT_KIND_DISC : LIGHT_KIND_RECTANGLE;
    record->extent =
        is_disc ? (vec2){given->radius, given->radius} : (vec2){given->size.x / 2, given->size.y / 2};
    record->radius = 0;
    return (is_disc ? PI : 4) * record->extent.x * record->extent.y;
}

static float cone_of(const light_record *light)
{
    if (light->kind == LIGHT_KIND_SPOT)
        return 1 - light->outer_versine - CONE_SLACK;
    if (light->kind == LIGHT_KIND_PROJECTOR || light->map.first_pixel)
        return cosf(atanf(hypotf(light->extent.x, light->extent.y))) - CONE_SLACK;
    return light->kind >= LIGHT_KIND_RECTANGLE ? LIGHT_ONE_SIDED : LIGHT_ALL_AROUND;
}

static content_hash beam_hash(const device_scene *resident, const scene_light *given,
                              const resident_light *light)
{
    light_record beam = light->record;
    beam.intensity = vec3_splat(0), beam.indirect = beam.strength = 0;
    content_hash profile = light->profile ? light->profile->hash : (content_hash){0};
    return images_hash(resident->snapshot, content_hash_join(content_hash_of(&beam, sizeof beam), profile),
                       given->map);
}

void resident_light_update(resident_light *light, const device_scene *resident, const scene_light *given)
{
    profile_update(resident, given, light);
    light->is_on = false;
    if (!given || given->mode == LIGHT_OFF)
        return;
    light->style = scene_style_number(resident->snapshot, given->style);
    light_record *record = &light->record;
    *record = (light_record){
        .frame = given->frame,
        .near_radius = FAR_AWAY,
        .range = given->range > 0 ? given->range : FAR_AWAY,
        .intensity = vec3_scale(given->color, given->intensity),
        .indirect = given->indirect,
        .radius = given->radius,
        .channel = NONE,
    };
    record->frame.translation = vec3_subtract(given->frame.translation, resident->origin);
    record->seed = seed_of(&given->item);

    float candela = type_fill(resident, given, light, record);
    record->flags = (given->mode == LIGHT_BAKED && !resident->settings->indirect_only ? LIGHT_IS_DIRECT : 0) |
                    (given->shadows ? LIGHT_HAS_SHADOWS : 0) |
                    (given->type == LIGHT_AREA || (record->radius > 0 && given->shadows) ? LIGHT_IS_SOFT : 0);
    record->cone = cone_of(record);
    light->strength = candela * vec3_largest(record->intensity);
    record->strength = light->strength;
    light->is_on = light->strength > 0;
    light->beam = beam_hash(resident, given, light);
}

float light_size(const light_record *light)
{
    return light->kind >= LIGHT_KIND_RECTANGLE ? hypotf(light->extent.x, light->extent.y) : light->radius;
}

float light_reach(const light_record *light)
{
    return MIN(light->range + light_size(light), FAR_AWAY);
}
