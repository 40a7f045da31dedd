/* The texels of every instance in world space, which all styles share: where each is sampled, whether it is
 * buried, and which texels are its neighbours on the surface. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/scene/device_scene.h"

/* The marks of a block in `unplaced` and `touched`. */
enum {
    BLOCK_MOVED = 1, /* its instance is new or has moved */
    BLOCK_NEW = 2,
    BLOCK_DISPLACED = 4, /* some of its texels are sampled elsewhere now */
};

typedef struct block_coverage {
    uint8_t buried;  /* texels that lie in a solid or under a cover */
    uint8_t unbound; /* open texels that see none of the patches around them */
    bool has_rivals; /* a texel may show the light beyond a wall */
} block_coverage;

typedef struct texel_table {
    dispatcher *dispatch;
    const device_scene *scene;
    id_queue unplaced;
    id_queue touched;               /* the blocks that the last edit moved, or came within TEXEL_REACH of */
    id_queue unjoined;              /* the blocks that were placed after their texels were last joined */
    ARRAY(block_coverage) coverage; /* by block */
    index_array buried_counts;      /* by instance */
    id_queue recounted;             /* the instances whose count has changed, until the warnings take them */
} texel_table;

void texels_free(texel_table *texels);
/* Makes room for the scene's blocks, and queues those of the instances that are new or have moved. */
void texels_follow(texel_table *texels, const scene_change *change);
/* Also queues the blocks that lie within TEXEL_REACH of the change. */
void texels_queue_near(texel_table *texels, const scene_change *change);

/* These two stages run one batch, with any layer's buffers, and return whether they are done. The second
 * makes the texel graph, which the filter walks. */
bool texels_place(texel_table *texels, workspace *layer);
bool texels_join(texel_table *texels, workspace *layer);

void texels_note_coverage(texel_table *texels, uint32_t block, block_coverage found);
