#include "bake/scene/texel_sizes.h"

#include "base/array.h"
#include "base/hash_map.h"

#include <string.h>

/* A triangle is coarse if its texels are this many times the usual size, which is more than a chart's stretch
 * explains. */
#define COARSE_RATIO 1.5F
/* In texels: a smaller chart keeps the usual size. It is an enclosed face that was shrunk to one cell, or a
 * sliver, and its true size would put it within reach of distant edits. */
#define LEAST_CHART_AREA 2.0F

/* Coarse triangles that touch in the atlas. The areas are those of the whole set in its root. */
typedef struct coarse_chart {
    uint32_t parent;
    float square_metres, texels;
} coarse_chart;

static coarse_chart *chart_root(coarse_chart *charts, uint32_t triangle)
{
    while (charts[triangle].parent != triangle)
        triangle = charts[triangle].parent = charts[charts[triangle].parent].parent;
    return &charts[triangle];
}

static coarse_chart chart_of_one(const triangle_record *triangle, uint32_t index)
{
    const vec2 *uvs = triangle->uvs;
    vec3 in_space = triangle_cross(triangle->corners[0], triangle->corners[1], triangle->corners[2]);
    float in_atlas =
        (uvs[1].x - uvs[0].x) * (uvs[2].y - uvs[0].y) - (uvs[1].y - uvs[0].y) * (uvs[2].x - uvs[0].x);
    return (coarse_chart){index, vec3_length(in_space) / 2, fabsf(in_atlas) / 2};
}

/* Joins a triangle to the earlier ones that share a corner with it. `corners` maps a place in the atlas to 1
 * + the last triangle that has a corner there. */
static void chart_join(coarse_chart *charts, hash_map *corners, const triangle_record *triangle,
                       uint32_t index)
{
    for (int corner = 0; corner < 3; corner++) {
        content_hash place = {0};
        memcpy(place.bytes, &triangle->uvs[corner], sizeof(vec2));
        memcpy(place.bytes + sizeof(vec2), &triangle->first_block, sizeof(word));
        hash_entry *entry = hash_map_insert(corners, place);
        coarse_chart *other = chart_root(charts, entry->number ? entry->number - 1 : index);
        entry->number = index + 1;
        if (other->parent == index)
            continue;
        charts[index].square_metres += other->square_metres;
        charts[index].texels += other->texels;
        other->parent = index;
    }
}

void texel_sizes_measure(triangle_record *triangles, uint32_t count, float usual, float largest)
{
    coarse_chart *charts = NEW(coarse_chart, count);
    hash_map corners = {0};
    float least_coarse = COARSE_RATIO * usual;
    for (uint32_t i = 0; i < count; i++) {
        charts[i] = chart_of_one(&triangles[i], i);
        if (charts[i].square_metres > least_coarse * least_coarse * charts[i].texels)
            chart_join(charts, &corners, &triangles[i], i);
        else
            charts[i].texels = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        const coarse_chart *chart = chart_root(charts, i);
        triangles[i].texel_size = chart->texels < LEAST_CHART_AREA
                                      ? usual
                                      : MIN(sqrtf(chart->square_metres / chart->texels), largest);
    }
    hash_map_free(&corners);
    free(charts);
}
