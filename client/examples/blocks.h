/* The examples build their scenes from blocks: scaled copies of one cube. */
#pragma once

#include "lumel.h"

enum {
    CUBE_VERTICES = 8,
    CUBE_TRIANGLES = 12,
};

typedef struct block {
    const char *id, *material;
    float centre[3], size[3];
} block;

static const uint32_t cube_indices[3 * CUBE_TRIANGLES] = {0, 4, 6, 0, 6, 2, 1, 3, 7, 1, 7, 5,
                                                          0, 1, 5, 0, 5, 4, 2, 6, 7, 2, 7, 3,
                                                          0, 2, 3, 0, 3, 1, 4, 5, 7, 4, 7, 6};

static inline float cube_coordinate(uint32_t vertex, int axis)
{
    return vertex >> axis & 1 ? 0.5F : -0.5F;
}

static inline void add_blocks(lumel_transaction *edits, const block *blocks, size_t count)
{
    float positions[CUBE_VERTICES][3];
    for (uint32_t vertex = 0; vertex < CUBE_VERTICES; vertex++)
        for (int axis = 0; axis < 3; axis++)
            positions[vertex][axis] = cube_coordinate(vertex, axis);
    lumel_edit(edits, "mesh.set", "cube");
    lumel_set_data(edits, "positions", positions, sizeof positions);
    lumel_set_data(edits, "indices", cube_indices, sizeof cube_indices);
    for (const block *part = blocks; part < blocks + count; part++) {
        lumel_edit(edits, "object.set", part->id);
        lumel_set_text(edits, "mesh", "cube");
        lumel_set_text(edits, "material", part->material);
        lumel_set_vector(edits, "translation", part->centre, 3);
        lumel_set_vector(edits, "scale", part->size, 3);
    }
}
