/* Makes the light of one frame. */
#include "compositor.h"
#include "halves.h"

/* Yields whether the tile differs from the last frame's. */
static bool tile_composite(lumel_compositor *compositor, tile_state *tile)
{
    tile->stack.is_stale = false;
    bool is_glowing = tile->sites && lumel_glow_gather(compositor, tile->sites);
    blend_job job = {compositor->sources, 0, compositor->combine, is_glowing ? compositor->glow : NULL,
                     tile->scale};
    for (uint32_t i = 0; i < tile->stack.count; i++) {
        const style_layer *layer = &tile->stack.layers[i];
        float gain = float_min(compositor->styles[layer->style].value * layer->scale, LIGHT_CEILING);
        if (gain > 0 || layer->style == LUMEL_STYLE_STATIC)
            compositor->sources[job.source_count++] = (blend_source){layer->values, gain};
    }
    /* The scale seldom changes, so the last frame's is tried first. */
    blend_result result = compositor->blend(&job, tile->halves);
    tile->scale = half_scale_for(result.peak);
    if (tile->scale == job.scale)
        return result.changed;
    job.scale = tile->scale;
    compositor->blend(&job, tile->halves);
    return true;
}

/* Yields how many it put into `changed_tiles`. */
static size_t tiles_composite(lumel_compositor *compositor)
{
    size_t count = 0;
    for (uint32_t number = 0; number < compositor->page_count; number++) {
        const page_state *page = &compositor->pages[number];
        for (uint32_t i = 0; i < page->tile_count; i++) {
            tile_state *tile = &page->tiles[i];
            if (!tile->halves || !stack_needs_compositing(&tile->stack, compositor) ||
                !tile_composite(compositor, tile))
                continue;
            uint32_t x = i % page->columns * LUMEL_TILE_SIDE;
            uint32_t y = i / page->columns * LUMEL_TILE_SIDE;
            compositor->changed_tiles[count++] = (lumel_tile){
                number,       x,          y, tile_extent(x, page->width), tile_extent(y, page->height),
                tile->halves, tile->scale};
        }
    }
    return count;
}

lumel_frame lumel_composite(lumel_compositor *compositor, double seconds)
{
    for (style_state *style = compositor->styles; style < compositor->styles + LUMEL_STYLE_LIMIT; style++) {
        float value = style->level;
        if (style->step_count)
            value *= lumel_loop_value((lumel_loop){style->steps, style->step_count}, seconds);
        style->has_changed = value != style->value;
        style->value = value;
    }
    lumel_frame frame = {compositor->changed_tiles, tiles_composite(compositor), compositor->changed_grids,
                         lumel_grids_composite(compositor)};
    compositor->is_all_stale = false;
    return frame;
}
