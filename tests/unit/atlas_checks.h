/* What must hold of every layout, worked out by brute force and with none of the atlas's own geometry. */
#pragma once

#include "atlas_scenes.h"

#include "atlas/raster.h"

/* Check writes to a pipe for each assertion that passes, which is too slow inside these loops. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

/* Samples along a texel's side, in the search for overlaps. */
#define OVERLAP_SAMPLES 3
/* The share of a texel by which a sample must lie inside a triangle. */
#define OVERLAP_DEPTH 0.011
/* In texels on the surface. A filter reaches 1.4 in the page, a texel outside its chart stands for a point as
 * far again, and a small chart may be squeezed. */
#define FARTHEST_READ 6

/* A triangle of a laid-out object: in texels of its piece, and in the world. */
typedef struct laid_triangle {
    const vec2 *uv;
    vec3 corner[3];
} laid_triangle;

static inline laid_triangle laid_triangle_of(const stage *level, const char *id, size_t index)
{
    const scene_object *object = scene_find(level->snapshot, SCENE_OBJECT, id);
    const scene_mesh *mesh = scene_find(level->snapshot, SCENE_MESH, object->mesh);
    laid_triangle laid = {.uv = stage_placed(level, id)->unwrap->uvs + 3 * index};
    for (size_t i = 0; i < 3; i++)
        laid.corner[i] = affine_direction(&object->transform, mesh_position(mesh, 3 * index + i));
    return laid;
}

static inline double edge_side(vec2 start, vec2 end, double x, double y)
{
    return ((double)end.x - start.x) * (y - start.y) - ((double)end.y - start.y) * (x - start.x);
}

static inline double laid_texels(laid_triangle laid)
{
    return edge_side(laid.uv[0], laid.uv[1], laid.uv[2].x, laid.uv[2].y) / 2;
}

static inline double laid_area(laid_triangle laid)
{
    return vec3_length(triangle_cross(laid.corner[0], laid.corner[1], laid.corner[2])) / 2;
}

/* But for rounding, as at the pole of a sphere. */
static inline bool laid_is_a_line(laid_triangle laid)
{
    float reach = vec3_length(vec3_subtract(laid.corner[0], laid.corner[1])) +
                  vec3_length(vec3_subtract(laid.corner[0], laid.corner[2]));
    return laid_area(laid) <= 1e-5 * reach * reach;
}

static inline vec3 laid_position(laid_triangle laid, float u, float v)
{
    return vec3_add(vec3_scale(laid.corner[0], 1 - u - v),
                    vec3_add(vec3_scale(laid.corner[1], u), vec3_scale(laid.corner[2], v)));
}

static inline vec2 laid_uv(laid_triangle laid, double u, double v)
{
    const vec2 *uv = laid.uv;
    return (vec2){(float)(uv[0].x * (1 - u - v) + uv[1].x * u + uv[2].x * v),
                  (float)(uv[0].y * (1 - u - v) + uv[1].y * u + uv[2].y * v)};
}

static inline bool laid_holds(laid_triangle laid, double x, double y)
{
    double winding = laid_texels(laid) < 0 ? -1 : 1;
    for (int i = 0; i < 3; i++) {
        vec2 start = laid.uv[i];
        vec2 end = laid.uv[(i + 1) % 3];
        if (winding * edge_side(start, end, x, y) <= OVERLAP_DEPTH * hypotf(end.x - start.x, end.y - start.y))
            return false;
    }
    return true;
}

/* Texels per metre, over the whole object. */
static inline double measured_density(const stage *level, const char *id)
{
    double texels = 0;
    double area = 0;
    for (size_t i = 0; i < stage_placed(level, id)->unwrap->triangle_count; i++) {
        texels += fabs(laid_texels(laid_triangle_of(level, id, i)));
        area += laid_area(laid_triangle_of(level, id, i));
    }
    return sqrt(texels / area);
}

static inline void check_no_overlap(const stage *level, const char *id, uint32_t piece)
{
    const layout_unwrap *unwrap = stage_placed(level, id)->unwrap;
    size_t width = (size_t)unwrap->pieces[piece].width * OVERLAP_SAMPLES;
    bool *taken = NEW(bool, width * unwrap->pieces[piece].height * OVERLAP_SAMPLES);
    for (size_t i = 0; i < unwrap->triangle_count; i++) {
        if (unwrap->triangle_pieces[i] != piece)
            continue;
        laid_triangle laid = laid_triangle_of(level, id, i);
        box bounds = box_empty();
        for (int j = 0; j < 3; j++)
            bounds =
                box_include(bounds, vec3_scale(vec3_make(laid.uv[j].x, laid.uv[j].y, 0), OVERLAP_SAMPLES));
        for (size_t y = (size_t)bounds.low.y; (float)y < bounds.high.y; y++)
            for (size_t x = (size_t)bounds.low.x; (float)x < bounds.high.x; x++)
                if (laid_holds(laid, (double)x / OVERLAP_SAMPLES, (double)y / OVERLAP_SAMPLES)) {
                    REQUIRE(!taken[y * width + x], "%s: triangle %zu lies on another", id, i);
                    taken[y * width + x] = true;
                }
    }
    free(taken);
}

/* Bilinear filtering anywhere on the surface reads only texels that stand for points near by. */
static inline void check_reads(const stage *level, const char *id, uint32_t piece)
{
    const layout_unwrap *unwrap = stage_placed(level, id)->unwrap;
    const scene_object *object = scene_find(level->snapshot, SCENE_OBJECT, id);
    layout_size size = unwrap->pieces[piece];
    raster_texel *texels = NEW(raster_texel, (size_t)size.width * size.height);
    raster_piece(unwrap, scene_find(level->snapshot, SCENE_MESH, object->mesh), piece, texels);
    uint64_t seed = piece;
    for (size_t i = 0; i < unwrap->triangle_count; i++) {
        laid_triangle laid = laid_triangle_of(level, id, i);
        if (unwrap->triangle_pieces[i] != piece || laid_is_a_line(laid))
            continue;
        for (int sample = 0; sample < 8; sample++) {
            float u = sample < 3 ? (float)(sample == 1) : random_in(&seed, 0, 1);
            float v = sample < 3 ? (float)(sample == 2) : random_in(&seed, 0, 1 - u);
            vec2 uv = laid_uv(laid, u, v);
            REQUIRE(uv.x >= 0.5F && uv.y >= 0.5F && uv.x <= size.width - 0.5 && uv.y <= size.height - 0.5,
                    "%s: triangle %zu reads outside its rectangle", id, i);
            for (size_t y = (size_t)(uv.y - 0.499); (double)y < uv.y + 0.499; y++)
                for (size_t x = (size_t)(uv.x - 0.499); (double)x < uv.x + 0.499; x++) {
                    raster_texel texel = texels[y * size.width + x];
                    REQUIRE(texel.triangle != RASTER_EMPTY, "%s: triangle %zu reads an empty texel", id, i);
                    vec3 read = laid_position(laid_triangle_of(level, id, texel.triangle), texel.u, texel.v);
                    float miss =
                        vec3_length(vec3_subtract(read, laid_position(laid, u, v))) * unwrap->density;
                    REQUIRE(miss <= FARTHEST_READ, "%s: triangle %zu reads light from %g texels away", id, i,
                            miss);
                }
        }
    }
    free(texels);
}

static inline void check_unwrap(const stage *level, const char *id)
{
    for (uint32_t piece = 0; piece < stage_placed(level, id)->unwrap->piece_count; piece++) {
        check_no_overlap(level, id, piece);
        check_reads(level, id, piece);
    }
}

typedef struct laid_rectangle {
    layout_place place;
    layout_size size;
} laid_rectangle;

static inline bool rectangles_meet(laid_rectangle a, laid_rectangle b)
{
    return a.place.page == b.place.page && a.place.x < b.place.x + b.size.width &&
           b.place.x < a.place.x + a.size.width && a.place.y < b.place.y + b.size.height &&
           b.place.y < a.place.y + a.size.height;
}

static inline void check_rectangle(const stage *level, const scene_object *object, laid_rectangle laid)
{
    const char *id = object->item.id;
    REQUIRE(laid.place.page < level->result->pages.count, "%s is on no page", id);
    layout_page page = level->result->pages.items[laid.place.page];
    REQUIRE(MAX(page.size.width, page.size.height) <= scene_settings_of(level->snapshot)->page,
            "%s is on too large a page", id);
    REQUIRE(laid.place.x + laid.size.width <= page.size.width &&
                laid.place.y + laid.size.height <= page.size.height,
            "%s leaves its page", id);
    REQUIRE((laid.place.x | laid.place.y | laid.size.width | laid.size.height) % LAYOUT_BLOCK == 0,
            "%s is off the blocks", id);
    ck_assert_pstr_eq(page.group, object->group);
}

/* Rectangles lie apart, on whole blocks, inside pages of their own group. */
static inline void check_pages(const stage *level)
{
    ARRAY(laid_rectangle) seen = {0};
    for (uint32_t slot = 0; slot < level->result->objects.count; slot++) {
        const layout_object *placed = level->result->objects.items[slot];
        const scene_object *object = scene_at(level->snapshot, SCENE_OBJECT, slot);
        REQUIRE(object || !placed, "a removed object is still laid out");
        for (uint32_t piece = 0; placed && object->lightmapped && piece < placed->unwrap->piece_count;
             piece++) {
            if (placed->places[piece].page == LAYOUT_NO_PAGE && object->materials.count > 0)
                continue;
            laid_rectangle laid = {placed->places[piece], placed->unwrap->pieces[piece]};
            check_rectangle(level, object, laid);
            for (size_t i = 0; i < seen.count; i++)
                REQUIRE(!rectangles_meet(laid, seen.items[i]), "%s lies on another object", placed->id);
            ARRAY_PUSH(seen, laid);
        }
    }
    ARRAY_FREE(seen);
}

static inline void stage_commit(stage *level)
{
    ck_assert_msg(stage_try(level) == STATUS_OK, "%s", level->err.message);
    check_pages(level);
}
