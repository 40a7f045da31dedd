/* The public API: styles, and the way from a session to a compositor. */
#include "client/lib/session.h"

#include "runtime/lumel_compositor.h"
#include "scene/scene_limits.h"

#include <string.h>

#define PROBE_STRIDE (sizeof(bake_probe) / sizeof(float))

_Static_assert(LUMEL_STYLE_LIMIT == LIMIT_STYLES, "a compositor has room for every style");

const char *lumel_get_style_name(const lumel_session *session, uint32_t style)
{
    return style < session->light->styles.count ? session->light->styles.items[style] : NULL;
}

uint32_t lumel_find_style(const lumel_session *session, const char *name)
{
    size_t style = text_array_find(&session->light->styles, name);
    return style < session->light->styles.count ? (uint32_t)style : LUMEL_NOT_THERE;
}

float lumel_get_white(const lumel_session *session)
{
    return session->light->white;
}

uint32_t lumel_get_tile_styles(const lumel_session *session, uint32_t page, uint32_t x, uint32_t y,
                               uint32_t *styles, uint32_t capacity)
{
    uint32_t count = 0;
    for (uint32_t style = 1; style < session->light->styles.count; style++) {
        if (!mirror_tile_at(session->light, page, style, x / TILE_SIDE, y / TILE_SIDE))
            continue;
        if (count < capacity)
            styles[count] = style;
        count++;
    }
    return count;
}

uint32_t lumel_find_grid(const lumel_session *session, const char *grid)
{
    const mirror_grid *held = mirror_find_grid(session->light, grid);
    return held ? (uint32_t)(held - session->light->grids.items) : LUMEL_NOT_THERE;
}

bool lumel_read_probes(const lumel_session *session, const char *grid, uint32_t style, float *sh)
{
    static const bake_probe blank;
    uint32_t slot = lumel_find_grid(session, grid);
    if (slot == LUMEL_NOT_THERE)
        return false;
    for (uint32_t index = 0; index < session->light->grids.items[slot].probes.count; index++) {
        const bake_probe *probe = mirror_probe_at(session->light, slot, style, index);
        memcpy(sh + (size_t)index * PROBE_FLOATS, (probe ? probe : &blank)->sh, sizeof blank.sh);
    }
    return true;
}

/* A tile that lies outside its page is about to be taken away. */
static bool tile_feed(const lumel_session *session, tile_place place, lumel_compositor *compositor)
{
    lumel_page page = lumel_get_page(session, place.page);
    lumel_tile_place corner = {place.page, place.x * TILE_SIDE, place.y * TILE_SIDE};
    if (place.layer >= LAYER_DIRECTIONAL || corner.x >= page.width || corner.y >= page.height)
        return true;
    const bake_tile *tile = mirror_tile_at(session->light, place.page, place.layer, place.x, place.y);
    return lumel_compositor_set_tile(compositor, corner, place.layer, tile ? tile->halves : NULL,
                                     tile ? tile->scale : 1);
}

static bool tiles_feed(const lumel_session *session, const lumel_changes *changes,
                       lumel_compositor *compositor)
{
    bool fed = true;
    for (uint32_t number = 0; (!changes || changes->layout) && number < lumel_get_page_count(session);
         number++) {
        lumel_page page = lumel_get_page(session, number);
        fed = fed && lumel_compositor_set_page(compositor, number, page.width, page.height);
    }
    for (size_t i = 0; changes && i < changes->rectangle_count; i++) {
        const lumel_rectangle *part = &changes->rectangles[i];
        tile_place place = {part->page, part->layer, part->x / TILE_SIDE, part->y / TILE_SIDE};
        fed = fed && tile_feed(session, place, compositor);
    }
    for (hash_entry *entry = NULL; !changes && (entry = hash_map_next(&session->light->tiles, entry));)
        fed = fed && tile_feed(session, ((const mirror_tile *)entry->pointer)->place, compositor);
    return fed;
}

/* Of the styled blocks, only those that changed after the serial `since`. */
static bool probes_feed(const mirror *light, uint64_t since, lumel_compositor *compositor)
{
    bool fed = true;
    for (uint32_t slot = 0; slot < light->grids.count; slot++) {
        const mirror_grid *held = &light->grids.items[slot];
        uint32_t count = (uint32_t)held->probes.count;
        fed = fed && lumel_compositor_set_grid(compositor, slot, count) &&
              lumel_compositor_set_probes(compositor, slot, LUMEL_STYLE_STATIC, 0, count,
                                          (const float *)held->probes.items, PROBE_STRIDE);
    }
    for (hash_entry *entry = NULL; (entry = hash_map_next(&light->styled_blocks, entry));) {
        const mirror_block *block = entry->pointer;
        uint32_t count = mirror_block_size(light, block);
        if (count && block->serial > since)
            fed = fed && lumel_compositor_set_probes(compositor, block->grid_slot, block->style, block->start,
                                                     count, (const float *)block->probes, PROBE_STRIDE);
    }
    return fed;
}

bool lumel_feed_compositor(const lumel_session *session, const lumel_changes *changes,
                           struct lumel_compositor *compositor)
{
    lumel_compositor_trim(compositor, lumel_get_page_count(session), (uint32_t)session->light->grids.count);
    if (!tiles_feed(session, changes, compositor))
        return false;
    if (changes && !changes->probes)
        return true;
    return probes_feed(session->light, changes ? session->block_serials[0] : 0, compositor);
}
