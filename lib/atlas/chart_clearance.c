#include "atlas/chart_clearance.h"

#include "base/hash_map.h"

#include <string.h>

/* Two places are apart if their distance in space exceeds that in the page by this factor, plus a texel. */
#define APART_FACTOR 1.5
/* Texels between samples of the outline. */
#define SAMPLE_STEP 0.5
/* A chart whose normals agree this well is a plane, and cannot fold back on itself. */
#define PLANE_COSINE 0.99999F

enum {
    /* Texels. Two places share a texel under bilinear filtering if they are less than 2 apart on both axes.
     */
    CLEARANCE = 3
};

typedef struct outline_sample {
    flat_point place;
    vec3 position;
} outline_sample;

typedef struct outline {
    hash_map cells; /* the first sample in each texel */
    ARRAY(outline_sample) samples;
} outline;

static content_hash cell_key(int32_t x, int32_t y)
{
    content_hash key = {0};
    memcpy(key.bytes, (int32_t[]){x, y}, sizeof x + sizeof y);
    return key;
}

static bool outline_cell_agrees(const outline *walked, int32_t x, int32_t y, outline_sample sample)
{
    const hash_entry *cell = hash_map_find(&walked->cells, cell_key(x, y));
    if (!cell)
        return true;
    outline_sample known = walked->samples.items[cell->number];
    return vec3_length(vec3_subtract(known.position, sample.position)) <=
           APART_FACTOR * flat_distance(known.place, sample.place) + 1;
}

static bool outline_add(outline *walked, outline_sample sample)
{
    int32_t x = (int32_t)floor(sample.place.x);
    int32_t y = (int32_t)floor(sample.place.y);
    hash_entry *cell = hash_map_insert(&walked->cells, cell_key(x, y));
    if (walked->cells.count == walked->samples.count)
        return outline_cell_agrees(walked, x, y, sample);
    cell->number = (uint32_t)walked->samples.count;
    ARRAY_PUSH(walked->samples, sample);
    for (int32_t down = -CLEARANCE; down <= CLEARANCE; down++)
        for (int32_t across = -CLEARANCE; across <= CLEARANCE; across++)
            if (!outline_cell_agrees(walked, x + across, y + down, sample))
                return false;
    return true;
}

static bool edge_is_inner(const surface *shape, const chart_set *set, uint32_t edge)
{
    uint32_t twin = surface_twin(shape, edge);
    return twin != SURFACE_NONE && set->owners[twin / 3] == set->owners[edge / 3] &&
           flat_distance(chart_corner(set, edge), chart_corner(set, corner_next(twin))) == 0 &&
           flat_distance(chart_corner(set, corner_next(edge)), chart_corner(set, twin)) == 0;
}

static bool outline_walk(outline *walked, const surface *shape, const chart_set *set, uint32_t triangle)
{
    for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        if (edge_is_inner(shape, set, edge))
            continue;
        flat_point start = chart_corner(set, edge);
        flat_point end = chart_corner(set, corner_next(edge));
        int steps = 1 + (int)(flat_distance(start, end) / SAMPLE_STEP);
        for (int step = 0; step < steps; step++) {
            float share = (float)step / (float)steps;
            vec3 position = vec3_add(shape->positions[edge], vec3_scale(surface_edge(shape, edge), share));
            if (!outline_add(walked, (outline_sample){flat_mix(start, end, share), position}))
                return false;
        }
    }
    return true;
}

static bool chart_is_plane(const surface *shape, const uint32_t *triangles, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++)
        if (vec3_dot(shape->faces[triangles[0]].normal, shape->faces[triangles[i]].normal) < PLANE_COSINE)
            return false;
    return true;
}

uint32_t chart_clear_count(const surface *shape, const chart_set *set, chart grown)
{
    const uint32_t *triangles = set->triangles.items + grown.first;
    if (chart_is_plane(shape, triangles, grown.count))
        return grown.count;
    outline walked = {0};
    uint32_t clear = 0;
    while (clear < grown.count && outline_walk(&walked, shape, set, triangles[clear]))
        clear++;
    hash_map_free(&walked.cells);
    ARRAY_FREE(walked.samples);
    return MAX(clear, 1);
}
