#include "engines/mips.h"

#include "atlas/flat.h"
#include "base/hash_map.h"

#include <string.h>

/* UVs are floats, so a chart that ends exactly where a texel's reach does may seem to pass it by this many
 * texels of the page. */
#define ROUNDING 0.01

typedef struct page_triangle {
    vec2 uvs[3]; /* in texels of the page */
    uint32_t chart;
} page_triangle;

typedef ARRAY(page_triangle) triangle_array;

static triangle_array triangles_gather(const layout *atlas_layout, uint32_t page)
{
    triangle_array triangles = {0};
    for (size_t i = 0; i < atlas_layout->objects.count; i++) {
        const layout_object *placed = atlas_layout->objects.items[i];
        for (size_t k = 0; placed && k < placed->unwrap->triangle_count; k++) {
            layout_place place = placed->places[placed->unwrap->triangle_pieces[k]];
            const vec2 *uvs = placed->unwrap->uvs + 3 * k;
            page_triangle triangle = {.chart = (uint32_t)triangles.count};
            for (int corner = 0; corner < 3; corner++)
                triangle.uvs[corner] = (vec2){uvs[corner].x + (float)place.x, uvs[corner].y + (float)place.y};
            float area =
                (uvs[1].x - uvs[0].x) * (uvs[2].y - uvs[0].y) - (uvs[2].x - uvs[0].x) * (uvs[1].y - uvs[0].y);
            if (place.page == page && isnormal(area))
                ARRAY_PUSH(triangles, triangle);
        }
    }
    return triangles;
}

static uint32_t chart_root(page_triangle *triangles, uint32_t index)
{
    while (triangles[index].chart != index)
        index = triangles[index].chart = triangles[triangles[index].chart].chart;
    return index;
}

/* Triangles that share a place on the page are of one chart. Charts are numbered from 1. */
static void charts_find(triangle_array *triangles)
{
    hash_map owners = {0};
    for (uint32_t i = 0; i < triangles->count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            hash_entry *owner =
                hash_map_insert(&owners, content_hash_of(&triangles->items[i].uvs[corner], sizeof(vec2)));
            if (owner->number == 0)
                owner->number = i + 1;
            uint32_t mine = chart_root(triangles->items, i);
            uint32_t theirs = chart_root(triangles->items, owner->number - 1);
            triangles->items[MAX(mine, theirs)].chart = MIN(mine, theirs);
        }
    }
    hash_map_free(&owners);
    for (uint32_t i = 0; i < triangles->count; i++) {
        uint32_t parent = triangles->items[i].chart; /* never a later one, so it has its number already */
        triangles->items[i].chart = parent == i ? i + 1 : triangles->items[parent].chart;
    }
}

/* The texels whose centres are less than one texel from the span: from `low` up to, but without, `high`. */
static flat_span reach_of(flat_span span, double slack, uint32_t count)
{
    return (flat_span){CLAMP(floor(span.low - 0.5 + slack), 0, count),
                       CLAMP(ceil(span.high + 0.5 - slack), 0, count)};
}

static size_t page_index(const chart_map *page, const chart_map *map, size_t x, size_t y)
{
    return (2 * y + 1) * page->size.height / (2 * map->size.height) * page->size.width +
           (2 * x + 1) * page->size.width / (2 * map->size.width);
}

/* False if another chart reads one of the texels too. Then the chart under that texel's centre wins. */
static bool triangle_claim(const page_triangle *triangle, const chart_map *page, chart_map *map)
{
    flat_point shrink = {(double)map->size.width / page->size.width,
                         (double)map->size.height / page->size.height};
    flat_triangle flat;
    for (int i = 0; i < 3; i++)
        flat.corner[i] = (flat_point){triangle->uvs[i].x * shrink.x, triangle->uvs[i].y * shrink.y};
    double slack = ROUNDING * shrink.x;
    bool is_alone = true;
    flat_span rows = reach_of(flat_bounds_with(flat_bounds_empty(), &flat).y, slack, map->size.height);
    for (size_t y = (size_t)rows.low; y < (size_t)rows.high; y++) {
        flat_span slice = flat_slice(&flat, (double)y - 0.5 + slack, (double)y + 1.5 - slack);
        flat_span columns = reach_of(slice, slack, map->size.width);
        for (size_t x = (size_t)columns.low; x < (size_t)columns.high; x++) {
            uint32_t *owner = &map->charts[y * map->size.width + x];
            is_alone = is_alone && (*owner == NO_CHART || *owner == triangle->chart);
            if (*owner == NO_CHART || page->charts[page_index(page, map, x, y)] == triangle->chart)
                *owner = triangle->chart;
        }
    }
    return is_alone;
}

mip_plan mip_plan_make(const layout *atlas_layout, uint32_t page, bool whole_chain)
{
    triangle_array triangles = triangles_gather(atlas_layout, page);
    charts_find(&triangles);
    mip_plan plan = {.clean_count = 1};
    layout_size size = atlas_layout->pages.items[page].size;
    for (size_t level = 0; size.width >> level || size.height >> level; level++) {
        chart_map map = {.size = {MAX(size.width >> level, 1), MAX(size.height >> level, 1)}};
        map.charts = NEW(uint32_t, (size_t)map.size.width * map.size.height);
        bool is_clean = true;
        for (size_t i = 0; i < triangles.count; i++)
            is_clean =
                triangle_claim(&triangles.items[i], level ? plan.levels.items : &map, &map) && is_clean;
        if (is_clean && plan.clean_count == level)
            plan.clean_count++;
        if (level >= plan.clean_count && !whole_chain) {
            free(map.charts);
            break;
        }
        ARRAY_PUSH(plan.levels, map);
    }
    ARRAY_FREE(triangles);
    return plan;
}

void mip_plan_free(mip_plan *plan)
{
    for (size_t i = 0; i < plan->levels.count; i++)
        free(plan->levels.items[i].charts);
    ARRAY_FREE(plan->levels);
}

/* Adds a texel of the page, under a tent filter, to those of the four around `place` that are its chart's. */
static void texel_spread(const float *texel, uint32_t chart, vec2 place, const chart_map *map, float *sums,
                         float *weights)
{
    for (int corner = 0; corner < 4; corner++) {
        vec2 at = {floorf(place.x) + (float)(corner & 1), floorf(place.y) + (float)(corner >> 1)};
        if (at.x < 0 || at.y < 0 || at.x >= (float)map->size.width || at.y >= (float)map->size.height)
            continue;
        size_t index = (size_t)at.y * map->size.width + (size_t)at.x;
        float weight =
            map->charts[index] == chart ? (1 - fabsf(place.x - at.x)) * (1 - fabsf(place.y - at.y)) : 0;
        for (size_t channel = 0; channel < IMAGE_CHANNELS; channel++)
            sums[index * IMAGE_CHANNELS + channel] += weight * texel[channel];
        weights[index] += weight;
    }
}

float_image mip_level_make(const mip_plan *plan, size_t level, const float_image *layer)
{
    const chart_map *page = plan->levels.items;
    const chart_map *map = &plan->levels.items[level];
    size_t count = (size_t)map->size.width * map->size.height;
    float *pixels = NEW(float, count *IMAGE_CHANNELS);
    float *weights = NEW(float, count);
    vec2 shrink = {(float)map->size.width / (float)layer->width,
                   (float)map->size.height / (float)layer->height};
    for (size_t y = 0, index = 0; y < layer->height; y++)
        for (size_t x = 0; x < layer->width; x++, index++)
            if (page->charts[index] != NO_CHART)
                texel_spread(layer->pixels + index * IMAGE_CHANNELS, page->charts[index],
                             (vec2){((float)x + 0.5F) * shrink.x - 0.5F, ((float)y + 0.5F) * shrink.y - 0.5F},
                             map, pixels, weights);
    for (size_t i = 0; i < count; i++) {
        const float *centre =
            layer->pixels + page_index(page, map, i % map->size.width, i / map->size.width) * IMAGE_CHANNELS;
        float *texel = pixels + i * IMAGE_CHANNELS;
        for (size_t channel = 0; channel < IMAGE_CHANNELS; channel++)
            texel[channel] = weights[i] > 0 ? texel[channel] / weights[i] : centre[channel];
    }
    free(weights);
    return (float_image){map->size.width, map->size.height, pixels};
}
