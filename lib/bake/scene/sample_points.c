#include "bake/scene/sample_points.h"

#include "atlas/raster.h"

_Static_assert(LAYOUT_BLOCK == BLOCK_SIDE, "a block has one owner");

/* In texels: the padding around each chart. Together with the reach of a buried texel's fill, it stays within
 * one block. */
#define PADDING_RINGS 4
/* In texels: sample points are shifted by this, because levels are built on grids and a sample should not
 * stand exactly in the plane of a wall. */
static const vec2 OFF_GRID = {0.0011F, 0.0017F};

static uint32_t point_index(layout_size size, uint32_t x, uint32_t y)
{
    return (y / BLOCK_SIDE * (size.width / BLOCK_SIDE) + x / BLOCK_SIDE) * LANES +
           y % BLOCK_SIDE * BLOCK_SIDE + x % BLOCK_SIDE;
}

static sample_point_record point_make(const layout_unwrap *unwrap, const raster_texel *texel)
{
    if (texel->triangle == RASTER_EMPTY)
        return (sample_point_record){.triangle = NONE, .padded_from = NONE};
    sample_point_record point = {
        texel->triangle, texel->u, texel->v, {texel->holds_centre ? 0 : SAMPLE_POINT_OUTSIDE}};
    const vec2 *uvs = unwrap->uvs + 3 * (size_t)texel->triangle;
    vec2 a = {uvs[1].x - uvs[0].x, uvs[1].y - uvs[0].y}, b = {uvs[2].x - uvs[0].x, uvs[2].y - uvs[0].y};
    float determinant = a.x * b.y - a.y * b.x;
    float u = point.u + (OFF_GRID.x * b.y - OFF_GRID.y * b.x) / determinant;
    float v = point.v + (OFF_GRID.y * a.x - OFF_GRID.x * a.y) / determinant;
    if (u >= 0 && v >= 0 && u + v <= 1)
        point.u = u, point.v = v;
    return point;
}

/* Gives the empty neighbours of each texel in `ring` its source, and lists them in `next`. */
static void ring_spread(layout_size size, uint32_t first, const index_array *ring, index_array *next,
                        sample_point_record *points)
{
    static const int offsets[][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    for (size_t way = 0; way < COUNT_OF(offsets); way++) {
        for (size_t i = 0; i < ring->count; i++) {
            uint32_t from_x = ring->items[i] % size.width, from_y = ring->items[i] / size.width;
            uint32_t x = from_x + (uint32_t)offsets[way][0], y = from_y + (uint32_t)offsets[way][1];
            if (x >= size.width || y >= size.height)
                continue;
            sample_point_record *point = &points[point_index(size, x, y)];
            if (point->triangle != NONE || point->padded_from != NONE)
                continue;
            uint32_t from = point_index(size, from_x, from_y);
            point->padded_from = points[from].triangle != NONE ? first + from : points[from].padded_from;
            ARRAY_PUSH(*next, y * size.width + x);
        }
    }
}

static bool is_on_rim(layout_size size, const raster_texel *texels, uint32_t x, uint32_t y)
{
    const raster_texel *texel = texels + (size_t)y * size.width + x;
    return texel->triangle != RASTER_EMPTY &&
           ((x > 0 && texel[-1].triangle == RASTER_EMPTY) ||
            (x + 1 < size.width && texel[1].triangle == RASTER_EMPTY) ||
            (y > 0 && (texel - size.width)->triangle == RASTER_EMPTY) ||
            (y + 1 < size.height && texel[size.width].triangle == RASTER_EMPTY));
}

void sample_points_make(const scene_mesh *mesh, const layout_unwrap *unwrap, uint32_t piece, uint32_t first,
                        sample_point_record *points)
{
    layout_size size = unwrap->pieces[piece];
    raster_texel *texels = NEW(raster_texel, (size_t)size.width * size.height);
    raster_piece(unwrap, mesh, piece, texels);
    raster_leave_bevels(unwrap, mesh, piece, texels);
    index_array rings[2] = {0};
    for (uint32_t y = 0; y < size.height; y++) {
        for (uint32_t x = 0; x < size.width; x++) {
            points[point_index(size, x, y)] = point_make(unwrap, &texels[y * size.width + x]);
            if (is_on_rim(size, texels, x, y))
                ARRAY_PUSH(rings[0], y * size.width + x);
        }
    }
    for (int ring = 0; ring < PADDING_RINGS; ring++) {
        rings[1 - ring % 2].count = 0;
        ring_spread(size, first, &rings[ring % 2], &rings[1 - ring % 2], points);
    }
    ARRAY_FREE(rings[0]);
    ARRAY_FREE(rings[1]);
    free(texels);
}
