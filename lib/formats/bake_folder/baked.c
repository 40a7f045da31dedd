#include "formats/bake_folder/baked.h"

/* So many texels, evenly spread, measure a percentile well. */
enum {
    WHITE_SAMPLES = 50000
};

void baked_scene_free(baked_scene *baked)
{
    scene_release(baked->snapshot);
    layout_release(baked->layout);
    for (size_t i = 0; i < baked->pages.count; i++)
        free(baked->pages.items[i].pixels);
    for (size_t i = 0; i < baked->grids.count; i++) {
        scene_item_release(baked->grids.items[i].grid);
        free(baked->grids.items[i].probes);
        free(baked->grids.items[i].visibility);
        ARRAY_FREE(baked->grids.items[i].styled);
    }
    for (size_t i = 0; i < baked->styled_tiles.count; i++)
        free(baked->styled_tiles.items[i]);
    ARRAY_FREE(baked->styled_tiles);
    text_array_free(&baked->styles);
    ARRAY_FREE(baked->pages);
    ARRAY_FREE(baked->grids);
    *baked = (baked_scene){0};
}

void baked_drop_visibility(baked_scene *baked)
{
    for (size_t i = 0; i < baked->grids.count; i++) {
        free(baked->grids.items[i].visibility);
        baked->grids.items[i].visibility = NULL;
    }
}

float luminances_percentile(float_array *luminances, double share)
{
    size_t lit = 0;
    for (size_t i = 0; i < luminances->count; i++)
        if (luminances->items[i] > 0 && isfinite(luminances->items[i]))
            luminances->items[lit++] = luminances->items[i];
    luminances->count = lit;
    if (lit == 0)
        return 0;
    return floats_select(luminances->items, lit, (size_t)(share * (double)lit));
}

float baked_white(const baked_scene *baked)
{
    if (baked->white > 0)
        return baked->white;
    size_t total = 0;
    for (size_t i = 0; i < baked->pages.count; i++)
        total += (size_t)baked->pages.items[i].width * baked->pages.items[i].height;
    size_t stride = total / WHITE_SAMPLES | 1; /* odd, so that it favours no column */

    float_array luminances = {0};
    for (size_t i = 0; i < baked->pages.count; i++) {
        const float_image *page = &baked->pages.items[i];
        for (size_t at = 0; at < (size_t)page->width * page->height; at += stride) {
            const float *texel = page->pixels + at * IMAGE_CHANNELS;
            if (baked_texel_state(texel) >= TEXEL_MOVED)
                ARRAY_PUSH(luminances, vec3_luminance(vec3_make(texel[0], texel[1], texel[2])));
        }
    }
    float white = luminances_percentile(&luminances, WHITE_PERCENTILE);
    ARRAY_FREE(luminances);
    return white;
}
