/* The compositor turns a bake's styled layers into the light of one frame: it plays the styles' loops,
 * applies switches, adds dynamic lights, and reports what changed. It needs only libc and libm.
 *
 * It copies all that it is given. A call that yields false was given a number out of range, or ran out of
 * memory. One thread at a time may use a compositor. Metres and lux; +Y is up. */
#pragma once

#include "lumel_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUMEL_TILE_SIDE 32
#define LUMEL_STYLE_LIMIT 1024
#define LUMEL_LOOP_RATE 10 /* steps a second */
#define LUMEL_LEVEL_LIMIT 1e6F

/* A bake names its switchable styles, which have the numbers that follow these. */
enum {
    LUMEL_STYLE_STATIC,
    LUMEL_STYLE_FLICKER,
    LUMEL_STYLE_PULSE,
    LUMEL_STYLE_STROBE,
    LUMEL_STYLE_FIRST_SWITCHABLE,
};

/* Values out of 255 that repeat. With no steps, it is steady at 1. */
typedef struct lumel_loop {
    const uint8_t *steps;
    size_t count;
} lumel_loop;

/* Steady for every style but flicker, pulse and strobe. */
lumel_loop lumel_default_loop(uint32_t style);
/* From 0 to 1, interpolated between the steps. A time that is not finite counts as 0. */
float lumel_loop_value(lumel_loop loop, double seconds);

typedef struct lumel_compositor lumel_compositor;

/* Without light, and with every style on and playing its default loop. NULL if memory ran out. */
lumel_compositor *lumel_compositor_create(void);
/* Accepts NULL. */
void lumel_compositor_destroy(lumel_compositor *compositor);

/* Baked light. lumel_feed_compositor() of liblumel makes these calls for a live scene. */

/* Adds a page or changes its size; 0 by 0 drops it. The tiles that still fit are kept, and the next frame
 * reports all of them that hold light, so the page's texture can start again from zero. */
bool lumel_compositor_set_page(lumel_compositor *compositor, uint32_t page, uint32_t width, uint32_t height);

/* Drops the pages from number `page_count` up, and likewise the grids. */
void lumel_compositor_trim(lumel_compositor *compositor, uint32_t page_count, uint32_t grid_count);

typedef struct lumel_tile_place {
    uint32_t page;
    uint32_t x, y; /* of its top left texel: multiples of LUMEL_TILE_SIDE */
} lumel_tile_place;

/* Sets one style's layer of a tile, from LUMEL_TILE_SIDE rows of as many RGBA half floats. `scale` multiplies
 * R, G and B. Only style 0 has an alpha. NULL, like zeros, discards the layer. */
bool lumel_compositor_set_tile(lumel_compositor *compositor, lumel_tile_place place, uint32_t style,
                               const uint16_t *texels, float scale);
/* The same from RGBA floats, in rows of `row_texels`. It reads only as many as lie on the page. */
bool lumel_compositor_set_tile_floats(lumel_compositor *compositor, lumel_tile_place place, uint32_t style,
                                      const float *texels, size_t row_texels);

/* Adds a grid under a number of your choice, or changes its count of probes, which blanks them; 0 drops it.
 */
bool lumel_compositor_set_grid(lumel_compositor *compositor, uint32_t grid, uint32_t probe_count);
/* Sets one style's light in `count` probes from `start`, `stride` floats apart in `sh`. NULL blanks them. */
bool lumel_compositor_set_probes(lumel_compositor *compositor, uint32_t grid, uint32_t style, uint32_t start,
                                 uint32_t count, const float *sh, size_t stride);

/* Styles. A style's layers are multiplied by its level and by its loop's value. */

/* 0 is off and 1 is on, as baked; at most LUMEL_LEVEL_LIMIT. */
bool lumel_compositor_set_level(lumel_compositor *compositor, uint32_t style, float level);
bool lumel_compositor_set_loop(lumel_compositor *compositor, uint32_t style, lumel_loop loop);

typedef enum lumel_combine {
    LUMEL_COMBINE_ADD, /* the default, and physically right */
    LUMEL_COMBINE_MAX, /* in each channel, the brightest layer alone */
} lumel_combine;

void lumel_compositor_set_combine(lumel_compositor *compositor, lumel_combine combine);

/* Dynamic lights are point lights without shadows or bounces. They light the texels of the triangles that the
 * compositor has been given, and no probes. */

typedef struct lumel_corner {
    float position[3], normal[3]; /* in world space */
    float texel[2];               /* its place on the page, in texels from the top left */
} lumel_corner;

/* Tells where texels are, from three corners a triangle. After an object moves, place its triangles again. */
bool lumel_compositor_place_triangles(lumel_compositor *compositor, uint32_t page,
                                      const lumel_corner *corners, size_t triangle_count);
/* For a new layout, in which the texels may belong to other triangles. */
void lumel_compositor_forget_triangles(lumel_compositor *compositor);

typedef struct lumel_dynamic_light {
    float position[3];
    float candela[3]; /* its colour times its intensity */
    float range;      /* positive; it fades to nothing there, as a baked light does */
} lumel_dynamic_light;

/* Adds a light under a number of your choice, or changes it. */
bool lumel_compositor_set_light(lumel_compositor *compositor, uint32_t id, lumel_dynamic_light light);
void lumel_compositor_remove_light(lumel_compositor *compositor, uint32_t id);

/* Frames. The pointers that these calls hand out last until the next call that changes the compositor. */

typedef struct lumel_tile {
    uint32_t page;
    uint32_t x, y, width, height; /* in texels, from the top left */
    const uint16_t *texels; /* RGBA half floats, in rows of LUMEL_TILE_SIDE texels; alpha is style 0's */
    float scale;            /* multiplies R, G and B; 1 unless a value exceeds 65504 */
} lumel_tile;

/* What differs from the frame before; before the first, all was zero. */
typedef struct lumel_frame {
    const lumel_tile *tiles;
    size_t tile_count;
    const uint32_t *grids;
    size_t grid_count;
} lumel_frame;

/* The light depends on the present state and `seconds` alone, never on earlier frames. It cannot fail. */
lumel_frame lumel_composite(lumel_compositor *compositor, double seconds);

/* The last frame's probes, as the `sh` of a lumel_probe_grid; or NULL. They stay at this address until the
 * grid's count changes. */
const float *lumel_compositor_probes(const lumel_compositor *compositor, uint32_t grid);
/* Writes a tile as RGBA floats, scaled, in rows of `row_texels`. */
void lumel_tile_read(const lumel_tile *tile, float *texels, size_t row_texels);

#ifdef __cplusplus
}
#endif
