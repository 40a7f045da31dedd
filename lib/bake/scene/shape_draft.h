/* Builds a shape on the host, with all that it will have on the device. Any thread may do so, and a large
 * shape takes all cores. */
#pragma once

#include "bake/scene/footprints.h"
#include "bake/scene/mesh_patches.h"
#include "bake/scene/shape.h"
#include "bvh/bvh.h"

typedef struct shape_draft {
    shape *geometry; /* it has no ranges of the device's buffers yet */
    triangle_record *triangles;
    bvh tree;
    sample_point_record *points; /* LANES for each of the shape's blocks */
    word *patch_map;
    mesh_patch_plan plan;
    footprint_array footprints;
    attribute_record *attributes; /* NULL unless its maker adds them */
} shape_draft;

shape_draft shape_draft_make(const scene_mesh *fronts, const layout_object *placed);
/* Makes room on the device for all of these at once, so that no buffer is copied again and again. */
void shape_drafts_reserve(allocator *memory, const shape_draft *drafts, size_t count);
/* Takes over the draft, sends it to the device, and returns its shape. */
shape *shape_draft_send(const shape_draft *draft, allocator *memory);
