#include "bake/scene/footprints.h"

#include "base/parallel.h"

#include <xxhash.h>

/* A whole patch gets this many points, which cost far less than its links. */
#define POINTS_PER_PATCH 72.0
/* The golden ratio's fraction, in units of 2^-32. */
#define GOLDEN_BITS 0x9e3779b9U
#define TRIANGLES_PER_SPREAD 1024

typedef struct found_point {
    footprint_point point;
    word mesh_patch;
} found_point;

typedef ARRAY(found_point) found_array;

/* Returns a triangle's area in square texels of this size. A coarse chart counts for no more than it has. */
static double triangle_texels(const triangle_record *triangle, double texel_size)
{
    const vec2 *uvs = triangle->uvs;
    double in_atlas =
        fabsf((uvs[1].x - uvs[0].x) * (uvs[2].y - uvs[0].y) - (uvs[1].y - uvs[0].y) * (uvs[2].x - uvs[0].x));
    double in_space =
        vec3_length(triangle_cross(triangle->corners[0], triangle->corners[1], triangle->corners[2]));
    return 0.5 * fmin(in_atlas, in_space / (texel_size * texel_size));
}

/* Returns the sample point of the texel in which a point of a triangle lies. */
static size_t texel_at(const triangle_record *triangle, float u, float v)
{
    const vec2 *uvs = triangle->uvs;
    float across = uvs[0].x + u * (uvs[1].x - uvs[0].x) + v * (uvs[2].x - uvs[0].x);
    float down = uvs[0].y + u * (uvs[1].y - uvs[0].y) + v * (uvs[2].y - uvs[0].y);
    uint32_t x = (uint32_t)CLAMP(across, 0, (float)(triangle->blocks_wide * BLOCK_SIDE - 1));
    uint32_t y = (uint32_t)CLAMP(down, 0, (float)(triangle->blocks_high * BLOCK_SIDE - 1));
    size_t block = triangle->first_block + y / BLOCK_SIDE * triangle->blocks_wide + x / BLOCK_SIDE;
    return block * LANES + (y % BLOCK_SIDE * BLOCK_SIDE + x % BLOCK_SIDE);
}

static word step_of(float coordinate)
{
    return MIN((word)(coordinate * FOOTPRINT_STEPS), FOOTPRINT_STEPS - 1);
}

/* The points are a Fibonacci lattice, warped onto the triangle. Its shift is random, which also decides
 * whether a small triangle gets a point. */
static void triangle_spread(const triangle_record *triangle, word index, double wanted,
                            const sample_point_record *sample_points, found_array *found)
{
    uint64_t random = XXH3_64bits(&index, sizeof index);
    uint32_t turn = (uint32_t)(random >> 32);
    double shift = (uint32_t)random * 0x1p-32;
    for (uint32_t i = 0; i + shift < wanted; i++, turn += GOLDEN_BITS) {
        float reach = sqrtf((float)((i + shift) / wanted));
        float u = reach * (float)turn * 0x1p-32F, v = MAX(reach - u, 0);
        const sample_point_record *texel = &sample_points[texel_at(triangle, u, v)];
        if (texel->triangle != NONE)
            ARRAY_PUSH(*found, (found_point){{index, step_of(u) + FOOTPRINT_STEPS * step_of(v)},
                                             texel->mesh_patch & ~SAMPLE_POINT_OUTSIDE});
    }
}

typedef struct spreading {
    const triangle_record *triangles;
    const sample_point_record *sample_points;
    double texel_size, density;
    found_array *found; /* by task */
} spreading;

static void triangles_spread(void *context, size_t first, size_t end)
{
    const spreading *work = context;
    found_array found = {0};
    for (size_t i = first; i < end; i++)
        triangle_spread(&work->triangles[i], (word)i,
                        work->density * triangle_texels(&work->triangles[i], work->texel_size),
                        work->sample_points, &found);
    work->found[first / TRIANGLES_PER_SPREAD] = found;
}

/* Takes over the lists of points, and sorts them by patch. */
static footprint_array points_sort(found_array *lists, size_t list_count, mesh_patch_plan *plan)
{
    uint32_t *next = NEW(uint32_t, plan->mesh_patches.count + 1);
    for (const found_array *found = lists; found < lists + list_count; found++)
        for (size_t i = 0; i < found->count; i++)
            next[found->items[i].mesh_patch + 1]++;
    for (size_t i = 0; i < plan->mesh_patches.count; i++) {
        plan->mesh_patches.items[i].first_footprint_point = next[i];
        plan->mesh_patches.items[i].footprint_point_count = next[i + 1];
        next[i + 1] += next[i];
    }
    footprint_array sorted = {0};
    sorted.count = next[plan->mesh_patches.count];
    ARRAY_RESERVE(sorted, sorted.count);
    for (found_array *found = lists; found < lists + list_count; found++) {
        for (size_t i = 0; i < found->count; i++)
            sorted.items[next[found->items[i].mesh_patch]++] = found->items[i].point;
        ARRAY_FREE(*found);
    }
    free(next);
    free(lists);
    return sorted;
}

footprint_array footprints_make(const triangle_record *triangles, uint32_t triangle_count,
                                const sample_point_record *sample_points, double texel_size,
                                mesh_patch_plan *plan)
{
    double texels = 0;
    for (uint32_t i = 0; i < triangle_count; i++)
        texels += triangle_texels(&triangles[i], texel_size);
    if (!(texels > 0))
        return (footprint_array){0};
    /* The second term thins the points where a mesh's own UVs overlap. */
    double density = POINTS_PER_PATCH * fmin(pow(texel_size / plan->patch_size, 2),
                                             2 * (double)plan->mesh_patches.count / texels);
    size_t task_count = parallel_range_count(triangle_count, TRIANGLES_PER_SPREAD);
    spreading work = {triangles, sample_points, texel_size, density, NEW(found_array, task_count)};
    parallel_ranges(triangle_count, TRIANGLES_PER_SPREAD, triangles_spread, &work);
    return points_sort(work.found, task_count, plan);
}
