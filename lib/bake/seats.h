/* Where the texels of a shape lie on it, block by block. */
#pragma once

#include "atlas/layout.h"
#include "kernels/records.h"

/* Fills the seats of one piece, apart from their sites. The piece's first seat has the number `first`. */
void seats_make(const scene_mesh *mesh, const layout_unwrap *unwrap, uint32_t piece, uint32_t first,
                seat_record *seats);

/* Blends three values at the corners of a seat's triangle. */
static inline vec3 seat_blend(const seat_record *seat, const vec3 corners[3])
{
    return vec3_add(vec3_scale(corners[0], 1 - seat->u - seat->v),
                    vec3_add(vec3_scale(corners[1], seat->u), vec3_scale(corners[2], seat->v)));
}
