/* The compositor's life and its styles. */
#include "compositor.h"

#include <stdlib.h>
#include <string.h>

lumel_compositor *lumel_compositor_create(void)
{
    lumel_compositor *compositor = calloc(1, sizeof *compositor);
    if (!compositor)
        return NULL;
    compositor->blend = lumel_blend_choose();
    for (uint32_t style = 0; style < LUMEL_STYLE_LIMIT; style++) {
        compositor->styles[style].level = 1;
        if (!lumel_compositor_set_loop(compositor, style, lumel_default_loop(style))) {
            lumel_compositor_destroy(compositor);
            return NULL;
        }
    }
    return compositor;
}

void lumel_compositor_trim(lumel_compositor *compositor, uint32_t page_count, uint32_t grid_count)
{
    for (; compositor->page_count > page_count; compositor->page_count--)
        lumel_compositor_set_page(compositor, (uint32_t)compositor->page_count - 1, 0, 0);
    for (; compositor->grid_count > grid_count; compositor->grid_count--)
        lumel_compositor_set_grid(compositor, (uint32_t)compositor->grid_count - 1, 0);
}

void lumel_compositor_destroy(lumel_compositor *compositor)
{
    if (!compositor)
        return;
    lumel_compositor_trim(compositor, 0, 0);
    for (uint32_t style = 0; style < LUMEL_STYLE_LIMIT; style++)
        free(compositor->styles[style].steps);
    free(compositor->pages);
    free(compositor->grids);
    free(compositor->lights);
    free(compositor->changed_tiles);
    free(compositor->changed_grids);
    free(compositor);
}

bool lumel_compositor_set_level(lumel_compositor *compositor, uint32_t style, float level)
{
    bool is_sound = style < LUMEL_STYLE_LIMIT && level >= 0 && level <= LUMEL_LEVEL_LIMIT;
    if (is_sound)
        compositor->styles[style].level = level;
    return is_sound;
}

bool lumel_compositor_set_loop(lumel_compositor *compositor, uint32_t style, lumel_loop loop)
{
    if (style >= LUMEL_STYLE_LIMIT || (loop.count && !loop.steps))
        return false;
    uint8_t *steps = NULL;
    if (loop.count) {
        steps = malloc(loop.count);
        if (!steps)
            return false;
        memcpy(steps, loop.steps, loop.count);
    }
    style_state *state = &compositor->styles[style];
    free(state->steps);
    state->steps = steps;
    state->step_count = loop.count;
    return true;
}

void lumel_compositor_set_combine(lumel_compositor *compositor, lumel_combine combine)
{
    compositor->is_all_stale |= combine != compositor->combine;
    compositor->combine = combine;
}
