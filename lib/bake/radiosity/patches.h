/* The radiosity patches that cover every instance, and the binding of texels to them. All styles share the
 * patches and their links, and each has its own light on them. */
#pragma once

#include "bake/film/texels.h"

typedef struct patch_table {
    dispatcher *dispatch;
    const device_scene *scene;
    id_queue unplaced;                   /* groups, with GROUP_ marks */
    ARRAY(group_bounds) bounds;          /* by group: these hold the rays that its light depends on */
    ARRAY(group_bounds) district_bounds; /* the same by district */
    id_queue unbounded;                  /* the districts in which a group's bounds have changed since */
    size_t bound_blocks;                 /* how many of the blocks that the edit touched have been bound */
} patch_table;

void patches_free(patch_table *patches);
/* Makes room for the scene's patches, in what the styles share. */
void patches_follow(patch_table *patches);
/* The same in one style's layer. */
void patches_follow_layer(const patch_table *patches, const source_set *sources);

/* `dirty` has GROUP_ flags. Without any, the group's patches only look for what now stands near them. */
void patches_queue_group(patch_table *patches, uint32_t group, word dirty);

/* These two stages run one batch, with any layer's buffers, and return whether they are done. */
bool patches_place(patch_table *patches, workspace *layer);
bool patches_bind(patch_table *patches, const texel_table *texels, workspace *layer);

void patches_set_bounds(patch_table *patches, uint32_t group, const group_bounds *bounds);
/* A filter that accepts some bounds must also accept all larger ones. */
typedef bool bounds_filter(const void *context, const group_bounds *bounds);
/* Queues the groups whose bounds a filter accepts, and gives them `marks`. */
void patches_find_groups(patch_table *patches, bounds_filter *accepts, const void *context, id_queue *groups,
                         uint32_t marks);
/* Queues the blocks whose preview is interpolated from some of a group's patches, which each have a bit. */
void patches_queue_readers(const patch_table *patches, uint32_t group, uint64_t members, id_queue *blocks);
