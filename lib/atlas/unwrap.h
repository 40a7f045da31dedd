/* Gives one mesh, at one scale and density, its UVs: those that it came with, or new ones. */
#pragma once

#include "atlas/layout.h"
#include "atlas/slots.h"
#include "atlas/zones.h"

/* What all the unwraps of a layout have in common. No padding bytes, so it can be hashed. */
typedef struct unwrap_rules {
    unwrap_mode mode;
    uint32_t padding;
    uint32_t side;   /* of the largest piece; a multiple of LAYOUT_BLOCK */
    uint32_t square; /* the side of every piece in UNWRAP_SQUARES; else 0 */
    float density;
    float ground_density; /* the most that ground gets; 0 if it is like any other surface */
} unwrap_rules;

typedef struct unwrap_order {
    const scene_mesh *mesh;
    vec3 scale;
    const zone_map *map; /* at that scale */
    slot_rules slots;
    /* Every back that can be seen is a triangle of the mesh, so double-sided faces hide as others do. */
    bool has_seen_backs;
} unwrap_order;

/* Yields a sealed unwrap, and a warning or NULL; the caller frees both. Neither the warning nor an error
 * names the mesh or the object. */
status unwrap_make(const unwrap_order *order, const unwrap_rules *rules, layout_unwrap **made, char **warning,
                   error *err);

/* Whether each piece of an unwrap for this order goes on a page. The caller frees them. */
bool *unwrap_lit_pieces(const layout_unwrap *unwrap, const unwrap_order *order);

/* The highest density at which a triangle that needs a square of `widest` metres fits a page. */
double unwrap_density_limit(const unwrap_rules *rules, double widest);
/* The side of the square in which the TEXCOORD_0 of a mesh of this area reaches a density of 1. */
double unwrap_square_side(const scene_mesh *mesh, double area);
/* Rounds down to two significant digits. */
float density_round(double density);

static inline uint32_t blocks_round_up(double texels)
{
    return (uint32_t)ceil(texels / LAYOUT_BLOCK) * LAYOUT_BLOCK;
}
