#include "bake/scene/sample_points.h"

#include "atlas/raster.h"
#include "base/parallel.h"

_Static_assert(LAYOUT_BLOCK == BLOCK_SIDE, "a block has one owner");

/* In texels: the padding around each chart. Together with the reach of a buried texel's fill, it stays within
 * one block. */
#define PADDING_RINGS 4
/* A piece is filled in by bands of this many rows. */
#define ROWS_PER_TASK 64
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

/* Some rows of a piece, with all those from which their padding can come. */
typedef struct padded_rows {
    layout_size size;
    /* By texel: its own sample point if it has a triangle, else the one that pads it, or NONE. */
    uint32_t *sources;
} padded_rows;

typedef struct texel_place {
    uint32_t x, y;
} texel_place;

typedef ARRAY(texel_place) texel_ring;

/* Gives the empty neighbours of each texel in `ring` its source, and lists them in `next`. */
static void ring_spread(padded_rows rows, const texel_ring *ring, texel_ring *next)
{
    static const int offsets[][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    uint32_t width = rows.size.width;
    for (size_t way = 0; way < COUNT_OF(offsets); way++) {
        for (size_t i = 0; i < ring->count; i++) {
            texel_place from = ring->items[i],
                        to = {from.x + (uint32_t)offsets[way][0], from.y + (uint32_t)offsets[way][1]};
            if (to.x >= width || to.y >= rows.size.height || rows.sources[to.y * width + to.x] != NONE)
                continue;
            rows.sources[to.y * width + to.x] = rows.sources[from.y * width + from.x];
            ARRAY_PUSH(*next, to);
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

typedef struct drawn_piece {
    const layout_unwrap *unwrap;
    layout_size size;
    raster_texel *texels;
    uint32_t first;
    sample_point_record *points;
} drawn_piece;

static padded_rows rows_pad(const drawn_piece *piece, uint32_t top, uint32_t bottom)
{
    layout_size size = piece->size;
    padded_rows rows = {{size.width, bottom - top}, NEW(uint32_t, (size_t)size.width * (bottom - top))};
    texel_ring rings[2] = {0};
    for (uint32_t y = top, i = 0; y < bottom; y++) {
        for (uint32_t x = 0; x < size.width; x++, i++) {
            bool is_empty = piece->texels[(size_t)y * size.width + x].triangle == RASTER_EMPTY;
            rows.sources[i] = is_empty ? NONE : piece->first + point_index(size, x, y);
            if (is_on_rim(size, piece->texels, x, y))
                ARRAY_PUSH(rings[0], (texel_place){x, y - top});
        }
    }
    for (int ring = 0; ring < PADDING_RINGS; ring++) {
        rings[1 - ring % 2].count = 0;
        ring_spread(rows, &rings[ring % 2], &rings[1 - ring % 2]);
    }
    ARRAY_FREE(rings[0]);
    ARRAY_FREE(rings[1]);
    return rows;
}

static void rows_fill(void *context, size_t first, size_t end)
{
    const drawn_piece *piece = context;
    layout_size size = piece->size;
    uint32_t top = (uint32_t)(first - MIN(first, PADDING_RINGS));
    padded_rows rows = rows_pad(piece, top, (uint32_t)MIN(end + PADDING_RINGS, size.height));
    for (uint32_t y = (uint32_t)first; y < end; y++) {
        for (uint32_t x = 0; x < size.width; x++) {
            const raster_texel *texel = &piece->texels[(size_t)y * size.width + x];
            piece->points[point_index(size, x, y)] =
                texel->triangle != RASTER_EMPTY
                    ? point_make(piece->unwrap, texel)
                    : (sample_point_record){.triangle = NONE,
                                            .padded_from = rows.sources[(y - top) * size.width + x]};
        }
    }
    free(rows.sources);
}

void sample_points_make(const scene_mesh *mesh, const layout_unwrap *unwrap, uint32_t piece, uint32_t first,
                        sample_point_record *points)
{
    layout_size size = unwrap->pieces[piece];
    drawn_piece drawn = {unwrap, size, NEW(raster_texel, (size_t)size.width * size.height), first, points};
    raster_piece_off_bevels(unwrap, mesh, piece, drawn.texels);
    parallel_ranges(size.height, ROWS_PER_TASK, rows_fill, &drawn);
    free(drawn.texels);
}
