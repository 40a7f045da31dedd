/* Clusters a shape's texels into radiosity patches. They are clustered by place and facing, and not by chart,
 * so one patch can hold many tiny charts. */
#pragma once

#include "base/array.h"
#include "kernels/scene/records.h"

typedef struct mesh_patch_plan {
    ARRAY(mesh_patch_record)
    mesh_patches;        /* in an order that keeps neighbours together, and padded to whole groups */
    uint32_t used_count; /* without that padding */
    float patch_size;    /* metres */
} mesh_patch_plan;

/* It also enters each sample point's mesh patch. */
mesh_patch_plan mesh_patches_make(const triangle_record *triangles, sample_point_record *points,
                                  size_t point_count, box bounds, float texel_size);
