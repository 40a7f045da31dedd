/* The compositor's pages and tiles. */
#include "compositor.h"
#include "halves.h"

#include <stdlib.h>

enum {
    PAGE_LIMIT = 65536,
    PAGE_SIDE_LIMIT = 65536,
    ALPHA = BLEND_CHANNELS - 1,
};

static uint32_t tiles_across(uint32_t texels)
{
    return (texels + LUMEL_TILE_SIDE - 1) / LUMEL_TILE_SIDE;
}

/* Moves the tiles that fit into `next`, as if they had never been composited, and frees the others. */
static void page_move(page_state *page, page_state next)
{
    for (uint32_t i = 0; i < page->tile_count; i++) {
        tile_state *tile = &page->tiles[i];
        uint32_t column = i % page->columns;
        uint32_t index = i / page->columns * next.columns + column;
        if (tile->halves && column < next.columns && index < next.tile_count) {
            memset(tile->halves, 0, BLEND_VALUES * sizeof *tile->halves);
            tile->scale = 1;
            tile->stack.is_stale = true;
            next.tiles[index] = *tile;
        } else {
            lumel_stack_free(&tile->stack);
            free(tile->halves);
            free(tile->sites);
        }
    }
    free(page->tiles);
    *page = next;
}

static bool pages_make_room(lumel_compositor *compositor, uint32_t page, size_t tile_count)
{
    if (page >= compositor->page_count) {
        page_state *pages =
            lumel_lengthen(compositor->pages, compositor->page_count, page + 1, sizeof *pages);
        if (!pages)
            return false;
        compositor->pages = pages;
        compositor->page_count = page + 1;
    }
    for (size_t other = 0; other < compositor->page_count; other++)
        tile_count += other == page ? 0 : compositor->pages[other].tile_count;
    if (tile_count > compositor->tile_room) {
        lumel_tile *room =
            lumel_lengthen(compositor->changed_tiles, compositor->tile_room, tile_count, sizeof *room);
        if (!room)
            return false;
        compositor->changed_tiles = room;
        compositor->tile_room = tile_count;
    }
    return true;
}

bool lumel_compositor_set_page(lumel_compositor *compositor, uint32_t page, uint32_t width, uint32_t height)
{
    if (page >= PAGE_LIMIT || width > PAGE_SIDE_LIMIT || height > PAGE_SIDE_LIMIT)
        return false;
    page_state next = {width, height, tiles_across(width), tiles_across(width) * tiles_across(height), NULL};
    if (!pages_make_room(compositor, page, next.tile_count))
        return false;
    page_state *old = &compositor->pages[page];
    if (old->width == width && old->height == height)
        return true;
    if (next.tile_count && !(next.tiles = calloc(next.tile_count, sizeof *next.tiles)))
        return false;
    page_move(old, next);
    return true;
}

static bool texel_exists(const lumel_compositor *compositor, uint32_t page, uint32_t x, uint32_t y)
{
    return page < compositor->page_count && x < compositor->pages[page].width &&
           y < compositor->pages[page].height;
}

tile_state *lumel_tiles_open(lumel_compositor *compositor, uint32_t page, uint32_t x, uint32_t y)
{
    if (!texel_exists(compositor, page, x, y))
        return NULL;
    const page_state *held = &compositor->pages[page];
    tile_state *tile = &held->tiles[y / LUMEL_TILE_SIDE * held->columns + x / LUMEL_TILE_SIDE];
    if (!tile->halves) {
        tile->halves = calloc(BLEND_VALUES, sizeof *tile->halves);
        tile->scale = 1;
    }
    return tile->halves ? tile : NULL;
}

bool lumel_compositor_set_tile(lumel_compositor *compositor, lumel_tile_place place, uint32_t style,
                               const uint16_t *texels, float scale)
{
    if (style >= LUMEL_STYLE_LIMIT || place.x % LUMEL_TILE_SIDE || place.y % LUMEL_TILE_SIDE ||
        !(scale > 0 && scale <= LIGHT_CEILING))
        return false;
    /* What is negative or not finite becomes 0. */
    uint16_t sound[BLEND_VALUES] = {0};
    if (texels)
        for (size_t i = 0; i < BLEND_VALUES; i++)
            sound[i] = texels[i] <= HALF_LARGEST_BITS ? texels[i] : 0;
    for (size_t i = ALPHA; style != LUMEL_STYLE_STATIC && i < BLEND_VALUES; i += BLEND_CHANNELS)
        sound[i] = 0;
    tile_state *tile = lumel_tiles_open(compositor, place.page, place.x, place.y);
    return tile && lumel_stack_put(&tile->stack, style, sound, sizeof sound, scale);
}

bool lumel_compositor_set_tile_floats(lumel_compositor *compositor, lumel_tile_place place, uint32_t style,
                                      const float *texels, size_t row_texels)
{
    if (!texels || !texel_exists(compositor, place.page, place.x, place.y))
        return lumel_compositor_set_tile(compositor, place, style, NULL, 1);
    const page_state *page = &compositor->pages[place.page];
    size_t row_values = tile_extent(place.x, page->width) * BLEND_CHANNELS;
    float *values = compositor->glow;
    memset(values, 0, sizeof compositor->glow);
    for (size_t row = 0; row < tile_extent(place.y, page->height); row++) {
        for (size_t i = 0; i < row_values; i++) {
            float value = texels[row * row_texels * BLEND_CHANNELS + i];
            values[row * LUMEL_TILE_SIDE * BLEND_CHANNELS + i] = value > 0 && value < INFINITY ? value : 0;
        }
    }
    uint16_t halves[BLEND_VALUES] = {0};
    blend_job job = {compositor->sources, .glow = values, .scale = 1};
    job.scale = half_scale_for(compositor->blend(&job, halves).peak);
    if (job.scale != 1)
        compositor->blend(&job, halves);
    return lumel_compositor_set_tile(compositor, place, style, halves, job.scale);
}

void lumel_tile_read(const lumel_tile *tile, float *texels, size_t row_texels)
{
    for (size_t row = 0; row < tile->height; row++) {
        const uint16_t *halves = tile->texels + row * LUMEL_TILE_SIDE * BLEND_CHANNELS;
        float *values = texels + row * row_texels * BLEND_CHANNELS;
        for (size_t i = 0; i < tile->width * BLEND_CHANNELS; i++)
            values[i] = half_decode(halves[i]) * (i % BLEND_CHANNELS == ALPHA ? 1 : tile->scale);
    }
}
