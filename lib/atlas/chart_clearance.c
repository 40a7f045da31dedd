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
    CLEARANCE = 3,
    /* Texels on a side of the squares in which samples are looked up. */
    SQUARE = 8,
};

typedef struct outline_sample {
    flat_point place;
    vec3 position;
    int32_t x, y;  /* its texel */
    uint32_t next; /* one more than the previous sample in its square, or 0 */
} outline_sample;

typedef struct outline {
    hash_map squares;              /* one more than the last sample in each */
    ARRAY(outline_sample) samples; /* the first in each texel */
} outline;

static int32_t square_of(int32_t texel)
{
    return (texel < 0 ? texel - (SQUARE - 1) : texel) / SQUARE;
}

static content_hash square_key(int32_t x, int32_t y)
{
    content_hash key = {0};
    memcpy(key.bytes, (int32_t[]){x, y}, sizeof x + sizeof y);
    return key;
}

static bool samples_agree(const outline_sample *a, const outline_sample *b)
{
    return vec3_length(vec3_subtract(a->position, b->position)) <=
           APART_FACTOR * flat_distance(a->place, b->place) + 1;
}

static bool outline_square_agrees(const outline *walked, int32_t x, int32_t y, const outline_sample *sample)
{
    const hash_entry *square = hash_map_find(&walked->squares, square_key(x, y));
    for (uint32_t next = square ? square->number : 0; next > 0;) {
        const outline_sample *known = &walked->samples.items[next - 1];
        if (abs(known->x - sample->x) <= CLEARANCE && abs(known->y - sample->y) <= CLEARANCE &&
            !samples_agree(known, sample))
            return false;
        next = known->next;
    }
    return true;
}

static bool outline_add(outline *walked, flat_point place, vec3 position)
{
    outline_sample sample = {place, position, (int32_t)floor(place.x), (int32_t)floor(place.y), 0};
    hash_entry *square =
        hash_map_insert(&walked->squares, square_key(square_of(sample.x), square_of(sample.y)));
    for (uint32_t next = square->number; next > 0;) {
        const outline_sample *known = &walked->samples.items[next - 1];
        if (known->x == sample.x && known->y == sample.y)
            return samples_agree(known, &sample);
        next = known->next;
    }
    sample.next = square->number;
    ARRAY_PUSH(walked->samples, sample);
    square->number = (uint32_t)walked->samples.count;
    for (int32_t y = square_of(sample.y - CLEARANCE); y <= square_of(sample.y + CLEARANCE); y++)
        for (int32_t x = square_of(sample.x - CLEARANCE); x <= square_of(sample.x + CLEARANCE); x++)
            if (!outline_square_agrees(walked, x, y, &sample))
                return false;
    return true;
}

static bool outline_walk(outline *walked, const surface *shape, const chart_set *set, uint32_t triangle)
{
    for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        if (chart_edge_is_inner(shape, set, edge))
            continue;
        flat_point start = chart_corner(set, edge);
        flat_point end = chart_corner(set, corner_next(edge));
        int steps = 1 + (int)(flat_distance(start, end) / SAMPLE_STEP);
        for (int step = 0; step < steps; step++) {
            float share = (float)step / (float)steps;
            vec3 position = vec3_add(shape->positions[edge], vec3_scale(surface_edge(shape, edge), share));
            if (!outline_add(walked, flat_mix(start, end, share), position))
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
    hash_map_free(&walked.squares);
    ARRAY_FREE(walked.samples);
    return MAX(clear, 1);
}
