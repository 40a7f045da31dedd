/* What one version changed in the scene on the device. This describes the change, and draws no conclusions
 * from it: that is left to invalidate/. */
#pragma once

#include "bake/dispatch/allocator.h"

typedef enum instance_event {
    INSTANCE_NEW,       /* it has new blocks and groups, which hold nothing yet */
    INSTANCE_MOVED,     /* its place has changed, or what it does to a ray that passes */
    INSTANCE_REPAINTED, /* its albedo has changed */
} instance_event;

typedef struct instance_change {
    uint32_t slot;
    instance_event event;
} instance_change;

typedef struct freed_blocks {
    uint32_t slot; /* of the instance that had them */
    range blocks;
} freed_blocks;

typedef struct scene_change {
    bool is_fresh;         /* every instance and probe starts from nothing */
    bool blocks_moved;     /* blocks have been given out or freed */
    bool layout_changed;   /* the atlas is another one */
    bool emitters_changed; /* the lists of emitting triangles have been made again */
    ARRAY(box) boxes;      /* these hold all the geometry that came or went; there are none if it is fresh */
    ARRAY(instance_change) instances;
    ARRAY(freed_blocks) freed;
} scene_change;

/* Merges the boxes until they are few enough for the kernels to try each one. */
void scene_change_merge_boxes(scene_change *change);
bool scene_change_overlaps(const scene_change *change, box bounds);
void scene_change_clear(scene_change *change);
void scene_change_free(scene_change *change);

bool boxes_overlap(const box *boxes, size_t count, box bounds);
