/* A mesh at one scale with one unwrap, on the device: its tree, triangles, seats and sites. Instances share
 * it. */
#pragma once

#include "atlas/layout.h"
#include "bake/store.h"
#include "bvh/bvh.h"

typedef struct shape_block {
    box bounds; /* of its seats */
    uint32_t seat_count;
    uint32_t piece;
    block_record record;
} shape_block;

typedef struct shape {
    content_hash key;
    uint32_t users;
    scene_mesh *mesh;
    vec3 scale; /* of the mesh, about the middle of its bounds */
    box bounds;
    float longest_edge, texel_size, patch_size;
    uint32_t slot_count;

    word root;
    tree_item_array parts; /* the leaves of its tree, if one node holds them all */
    range nodes, leaves, triangles, paints, seats, sites;
    ARRAY(shape_block) blocks;
    /* The blocks whose preview reads group g are readers[first_readers[g]] up to readers[first_readers[g +
     * 1]]. */
    uint32_t *first_readers, *readers;
} shape;

shape *shape_create(store *memory, const scene_mesh *mesh, const layout_unwrap *unwrap);
void shape_destroy(store *memory, shape *form);

/* The first of its paint records, which are made when they are first asked for. */
word shape_paint(store *memory, shape *form);
