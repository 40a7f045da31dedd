/* Gathers a shape's texels into the sites of its patches. They are gathered by place and facing, not by
 * chart, so a site can hold many tiny charts. */
#pragma once

#include "base/array.h"
#include "kernels/records.h"

typedef struct site_plan {
    ARRAY(site_record) sites; /* neighbours in space are mostly neighbours here; padded to whole groups */
    float patch_size;         /* metres */
} site_plan;

/* Also enters each seat's site. */
site_plan sites_make(const triangle_record *triangles, seat_record *seats, size_t seat_count, box bounds,
                     float texel_size);
