/* The compositor's dynamic lights. */
#include "halves.h"
#include "sites.h"

#define CANDELA_LIMIT 1e12F
/* A light that touches a surface counts as this far from it, in metres. */
#define LEAST_DISTANCE 0.01F

/* Where the light with this id is, or would go. */
static size_t light_place(const lumel_compositor *compositor, uint32_t id)
{
    size_t place = 0;
    while (place < compositor->light_count && compositor->lights[place].id < id)
        place++;
    return place;
}

static bool light_is_at(const lumel_compositor *compositor, size_t place, uint32_t id)
{
    return place < compositor->light_count && compositor->lights[place].id == id;
}

static bool light_is_sound(const lumel_dynamic_light *light)
{
    bool is_sound = light->range > 0 && light->range <= LENGTH_LIMIT;
    for (int i = 0; i < 3; i++)
        is_sound = is_sound && fabsf(light->position[i]) <= LENGTH_LIMIT && light->candela[i] >= 0 &&
                   light->candela[i] <= CANDELA_LIMIT;
    return is_sound;
}

static bool lights_equal(const lumel_dynamic_light *a, const lumel_dynamic_light *b)
{
    bool equal = a->range == b->range;
    for (int i = 0; i < 3; i++)
        equal = equal && a->position[i] == b->position[i] && a->candela[i] == b->candela[i];
    return equal;
}

static bool light_reaches(const lumel_dynamic_light *light, const site_bounds *bounds)
{
    float squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        float at = light->position[axis];
        float gap = float_max(float_max(bounds->low[axis] - at, at - bounds->high[axis]), 0);
        squared += gap * gap;
    }
    return squared < light->range * light->range;
}

/* Makes stale the tiles within a light's range. */
static void tiles_mark(lumel_compositor *compositor, const lumel_dynamic_light *light)
{
    for (size_t page = 0; page < compositor->page_count; page++) {
        for (uint32_t i = 0; i < compositor->pages[page].tile_count; i++) {
            tile_state *tile = &compositor->pages[page].tiles[i];
            if (tile->stack.is_stale || !tile->sites || !light_reaches(light, &tile->sites->bounds))
                continue;
            for (int patch = 0; patch < TILE_PATCHES; patch++)
                tile->stack.is_stale |= light_reaches(light, &tile->sites->patch_bounds[patch]);
        }
    }
}

bool lumel_compositor_set_light(lumel_compositor *compositor, uint32_t id, lumel_dynamic_light light)
{
    if (!light_is_sound(&light))
        return false;
    size_t place = light_place(compositor, id);
    if (!light_is_at(compositor, place, id)) {
        size_t count = compositor->light_count;
        light_state *lights = lumel_lengthen(compositor->lights, count, count + 1, sizeof *lights);
        if (!lights)
            return false;
        memmove(&lights[place + 1], &lights[place], (count - place) * sizeof *lights);
        compositor->lights = lights;
        compositor->light_count++;
    } else if (lights_equal(&compositor->lights[place].light, &light)) {
        return true;
    } else {
        tiles_mark(compositor, &compositor->lights[place].light);
    }
    compositor->lights[place] = (light_state){id, light};
    tiles_mark(compositor, &light);
    return true;
}

void lumel_compositor_remove_light(lumel_compositor *compositor, uint32_t id)
{
    size_t place = light_place(compositor, id);
    if (!light_is_at(compositor, place, id))
        return;
    light_state *state = &compositor->lights[place];
    tiles_mark(compositor, &state->light);
    memmove(state, state + 1, (--compositor->light_count - place) * sizeof *state);
}

/* With no comparison, which would keep a compiler from making vector code of the loop below. */
static float positive_part(float value)
{
    return 0.5F * (value + fabsf(value));
}

/* Adds to the RGBA texels from `glow` on, which are in rows of a tile. */
static void patch_light(const site_patch *restrict patch, lumel_dynamic_light light, float *restrict glow)
{
    const float least = LEAST_DISTANCE * LEAST_DISTANCE;
    float most = light.range * light.range;
    float shares[PATCH_TEXELS];
    for (int texel = 0; texel < PATCH_TEXELS; texel++) {
        float x = light.position[0] - patch->position[0][texel];
        float y = light.position[1] - patch->position[1][texel];
        float z = light.position[2] - patch->position[2][texel];
        float facing =
            x * patch->normal[0][texel] + y * patch->normal[1][texel] + z * patch->normal[2][texel];
        float squared = x * x + y * y + z * z;
        float within = positive_part(most - squared) / most;
        float fade = within * (2 - within); /* 1 - (distance / range)^4 */
        squared += positive_part(least - squared);
        shares[texel] = positive_part(facing) * fade / (squared * sqrtf(squared));
    }
    const float candela[BLEND_CHANNELS] = {light.candela[0], light.candela[1], light.candela[2], 0};
    for (int row = 0; row < PATCH_SIDE; row++, glow += LUMEL_TILE_SIDE * BLEND_CHANNELS)
        for (int column = 0; column < PATCH_SIDE; column++)
            for (int channel = 0; channel < BLEND_CHANNELS; channel++)
                glow[column * BLEND_CHANNELS + channel] +=
                    shares[row * PATCH_SIDE + column] * candela[channel];
}

bool lumel_glow_gather(lumel_compositor *compositor, tile_sites *sites)
{
    if (sites->has_moved)
        lumel_sites_measure(sites);
    bool is_glowing = false;
    for (size_t i = 0; i < compositor->light_count; i++) {
        const lumel_dynamic_light *light = &compositor->lights[i].light;
        if (!light_reaches(light, &sites->bounds))
            continue;
        for (int patch = 0; patch < TILE_PATCHES; patch++) {
            if (!light_reaches(light, &sites->patch_bounds[patch]))
                continue;
            if (!is_glowing)
                memset(compositor->glow, 0, sizeof compositor->glow);
            is_glowing = true;
            int corner = (patch / PATCHES_ACROSS * LUMEL_TILE_SIDE + patch % PATCHES_ACROSS) * PATCH_SIDE;
            patch_light(&sites->patches[patch], *light, compositor->glow + corner * BLEND_CHANNELS);
        }
    }
    return is_glowing;
}
