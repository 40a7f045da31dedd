/* A mesh at one scale and with one unwrap, on the device: its BVH, triangles, sample points and mesh patches.
 * All its instances share it. */
#pragma once

#include "atlas/layout.h"
#include "bake/dispatch/allocator.h"
#include "bvh/bvh.h"

typedef struct shape_block {
    box bounds; /* of its sample points */
    uint32_t point_count;
    uint32_t piece;
    block_record record;
} shape_block;

/* A block whose preview reads a group of patches. */
typedef struct shape_reader {
    uint32_t block;
    uint64_t patches; /* a bit for each of the group's that it may read */
} shape_reader;

typedef struct shape {
    content_hash key;
    uint32_t users;
    scene_mesh *mesh;
    scene_mesh *faces; /* the mesh and the backs that have texels */
    bool has_cards;
    vec3 scale; /* of the mesh, about the middle of its bounds */
    box bounds;
    float longest_edge, patch_size;
    float texel_size, largest_texel_size; /* of most of its texels, and of any */
    uint32_t slot_count;
    uint32_t patch_count; /* of its mesh patches, those that are used */

    word root;
    tree_item_array parts; /* the leaves of its BVH, if one node holds them all */
    range nodes, leaves, triangles, attributes, sample_points, mesh_patches, footprints;
    ARRAY(shape_block) blocks;
    /* The blocks whose preview reads group g are those in `readers` from first_readers[g] up to
     * first_readers[g + 1], in rising order. */
    uint32_t *first_readers;
    shape_reader *readers;
} shape;

/* shape_draft.h makes one. */
void shape_destroy(allocator *memory, shape *geometry);

/* Returns the first of its attribute records, which are made when they are first asked for. */
word shape_attributes(allocator *memory, shape *geometry);
