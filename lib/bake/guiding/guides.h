/* The guides of one style: boxes around its small sources, from which each patch chooses its own. A guide
 * changes only how noisy a sample is, so a texel's paths outlast any change here. */
#pragma once

#include "bake/guiding/clusters.h"

typedef struct guide_slot {
    bool is_in_use;
    uint32_t kind;
    oriented_box bounds;
    float radiance, reach;
    bool is_vital;
} guide_slot;

typedef struct guide_set {
    source_search search;
    cluster_array clusters;
    bool starts_over;        /* all sources are searched for anew, so no guide keeps a box from before */
    bool are_chosen;         /* every patch has made its choice since the last search began */
    ARRAY(guide_slot) slots; /* a guide keeps its slot and its box for as long as they fit its source */
    byte_array has_vital;    /* by group: some patch of it has a vital guide */
    id_queue unchosen;       /* groups whose patches must choose again */
    id_queue switched;       /* groups whose paths may take other guides than before */
} guide_set;

guide_set guides_make(dispatcher *dispatch, const device_scene *resident, workspace *layer);
void guides_free(guide_set *guides);
/* A running average has no patches to search from, so it has no guides either. */
void guides_follow(guide_set *guides, const scene_change *change);

/* For each version. If the search `starts_over` everywhere, guides and choices are made as in a cold bake.
 * That carries over to the next version if they have yet to be chosen by then. */
void guides_begin_search(guide_set *guides, bool starts_over);
/* Follows what the search has found, and returns a box around the guides that have changed. */
box guides_update(guide_set *guides);
/* Has a group choose again, if there is anything to choose from. */
void guides_queue_group(guide_set *guides, uint32_t group);
/* This stage runs one batch, and returns whether it is done. It sets `has_new_light` if any patch has. */
bool guides_choose(guide_set *guides, sweep_record sweep, bool *has_new_light);

/* Queues the blocks in a region that may hold a pool of light narrower than their texels. */
void guides_find_thin_pools(const guide_set *guides, box region, id_queue *blocks);
