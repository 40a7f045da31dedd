#include "formats/bake_folder/baked_styles.h"

#include <string.h>

#define PROBE_STRIDE (sizeof(bake_probe) / sizeof(float))

float style_mix_value(const style_mix *mix, size_t style)
{
    float level = style < mix->levels.count ? mix->levels.items[style] : 1;
    return level * (mix->has_time ? lumel_loop_value(lumel_default_loop((uint32_t)style), mix->seconds) : 1);
}

bool baked_has_styles(const baked_scene *baked)
{
    bool any = baked->styled_tiles.count > 0;
    for (size_t i = 0; i < baked->grids.count; i++)
        any = any || baked->grids.items[i].styled.count > 0;
    return any;
}

/* A baked scene has been checked, so the compositor can lack nothing but memory. */
static void require(bool done)
{
    if (!done)
        memory_exhausted();
}

static float *texel_at(const float_image *page, uint32_t x, uint32_t y)
{
    return page->pixels + ((size_t)y * page->width + x) * IMAGE_CHANNELS;
}

void baked_feed_page(const baked_scene *baked, uint32_t page, lumel_compositor *compositor)
{
    const float_image *light = &baked->pages.items[page];
    require(lumel_compositor_set_page(compositor, page, light->width, light->height));
    for (uint32_t y = 0; y < light->height; y += TILE_SIDE)
        for (uint32_t x = 0; x < light->width; x += TILE_SIDE)
            require(lumel_compositor_set_tile_floats(compositor, (lumel_tile_place){page, x, y},
                                                     LUMEL_STYLE_STATIC, texel_at(light, x, y),
                                                     light->width));
    for (size_t i = 0; i < baked->styled_tiles.count; i++) {
        const bake_tile *tile = baked->styled_tiles.items[i];
        lumel_tile_place place = {page, tile->x * TILE_SIDE, tile->y * TILE_SIDE};
        if (tile->page == page)
            require(lumel_compositor_set_tile(compositor, place, tile->layer, tile->halves, tile->scale));
    }
}

/* The compositor holds one page at a time, to spare memory. */
static float_image page_mix(lumel_compositor *compositor, const baked_scene *baked, uint32_t number)
{
    const float_image *page = &baked->pages.items[number];
    baked_feed_page(baked, number, compositor);
    float_image mixed = {page->width, page->height,
                         memory_zeroed((size_t)page->width * page->height, IMAGE_CHANNELS * sizeof(float))};
    lumel_frame frame = lumel_composite(compositor, 0);
    for (const lumel_tile *tile = frame.tiles; tile < frame.tiles + frame.tile_count; tile++)
        lumel_tile_read(tile, texel_at(&mixed, tile->x, tile->y), mixed.width);
    lumel_compositor_trim(compositor, 0, 0);
    return mixed;
}

static baked_grid grid_mix(lumel_compositor *compositor, const baked_grid *light)
{
    uint32_t count = grid_probe_count(light->grid);
    require(lumel_compositor_set_grid(compositor, 0, count));
    require(lumel_compositor_set_probes(compositor, 0, LUMEL_STYLE_STATIC, 0, count, light->probes->sh,
                                        PROBE_STRIDE));
    for (const styled_probe *probe = light->styled.items; probe < light->styled.items + light->styled.count;
         probe++)
        require(lumel_compositor_set_probes(compositor, 0, probe->style, probe->index, 1, probe->sh,
                                            PROBE_FLOATS));
    lumel_composite(compositor, 0);
    baked_grid mixed = {scene_item_retain(light->grid),
                        .probes = memory_copy(light->probes, count * sizeof(bake_probe))};
    if (light->visibility)
        mixed.visibility = memory_copy(light->visibility, count * sizeof(probe_visibility));
    const float *sh = lumel_compositor_probes(compositor, 0);
    for (size_t i = 0; i < count; i++)
        memcpy(mixed.probes[i].sh, sh + i * PROBE_FLOATS, sizeof mixed.probes[i].sh);
    lumel_compositor_trim(compositor, 0, 0);
    return mixed;
}

const baked_scene *baked_mix(const baked_scene *baked, const style_mix *mix, baked_scene *storage)
{
    if (!baked_has_styles(baked) && style_mix_value(mix, LUMEL_STYLE_STATIC) == 1)
        return baked;
    lumel_compositor *compositor = lumel_compositor_create();
    require(compositor);
    for (uint32_t style = 0; style < LUMEL_STYLE_LIMIT; style++)
        require(lumel_compositor_set_loop(compositor, style, (lumel_loop){0}) &&
                lumel_compositor_set_level(compositor, style, style_mix_value(mix, style)));
    storage->snapshot = scene_retain(baked->snapshot);
    storage->layout = layout_retain(baked->layout);
    storage->styles = text_array_copy(&baked->styles);
    storage->white = baked->white;
    for (uint32_t page = 0; page < baked->pages.count; page++)
        ARRAY_PUSH(storage->pages, page_mix(compositor, baked, page));
    for (size_t i = 0; i < baked->grids.count; i++)
        ARRAY_PUSH(storage->grids, grid_mix(compositor, &baked->grids.items[i]));
    lumel_compositor_destroy(compositor);
    return storage;
}
