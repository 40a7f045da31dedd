/* Decides what an edit has made stale, and has it dropped. Every such rule is in this folder, or in
 * kernels/invalidate, whose records.h has the tolerances that the kernels apply. A block that these only put
 * in doubt is judged by integrator/replay.c.
 *
 *   invalidator.c   settings and exposure, which can make everything stale at once
 *   patch_rules.c   the radiosity patches
 *   cache_rules.c   the irradiance cache on them
 *   guide_rules.c   the search for small sources, and the light through their guides
 *   direct_rules.c  the direct term of the blocks
 *   bounce_rules.c  their bounce term
 *   blind_rules.c   the same, where the preview is blind
 *   probe_rules.c   the probes
 * These rules start from what scene/ says has changed, and from the blocks that film/texels.c has had to
 * place again.
 *
 * A stage runs one batch each time that it is called, and returns whether it is done. */
#pragma once

#include "bake/guiding/guides.h"
#include "bake/integrator/integrator.h"
#include "bake/radiosity/patches.h"
#include "bake/radiosity/solver.h"

/* What all styles share. */
typedef struct invalidator {
    dispatcher *dispatch;
    const device_scene *scene;
    texel_table *texels;
    exposure *meter;
    patch_table *patches;
    solver *solve;
    const integrator *tracer;

    bool keeps_stale;           /* the rules are turned off, so that tests can show that they would notice */
    content_hash sampling_hash; /* of the settings that every sample depends on */
    bool denoised;              /* these two are as they were in the last version */
    uint32_t exact_samples;
    float noise_floor, discard_threshold; /* lux: what the samples that are kept were measured against */

    /* These concern the latest version. */
    bool drops_all; /* no sample is kept */
    bool is_previewed;
    id_queue dirty_groups; /* those that are new, repainted or near the edit, with GROUP_ marks */

    /* The styles update their patches one after another, in these phases. */
    enum {
        PATCHES_IDLE,
        PATCHES_UPDATING,
        PATCHES_SOLVING
    } phase;
    id_queue groups_to_update;
    bool is_relit; /* any of those updated so far has new light */
} invalidator;

/* The mark of a block or a probe whose samples are stale, whatever its review finds. */
#define MARK_DROP 1U

/* What is dirty in one style. */
typedef struct dirty_layer {
    const source_set *sources;
    film *film;
    guide_set *guides;
    integrator_layer *paths;

    bool relights_all;         /* the direct term of every block is stale */
    bool is_unsettled;         /* a preview has left small changes out */
    bool has_new_light;        /* the probes have yet to look at it */
    bool has_new_guided_light; /* the solver has yet to bounce it */
    bool has_unseen_moves;     /* blocks have moved since the thin pools were last found */
    bool has_moving_light; /* since the last settling, an edit has done more than change colours and strengths
                            */
    bool has_unseen_edits; /* light has changed since the blind blocks were last listed */

    id_queue direct_to_review;  /* blocks that may see an edited light, or a light past the edit */
    word reviewed_light_count;  /* how many such lights there are */
    id_queue direct_to_preview; /* blocks whose direct term is stale */
    id_queue bounce_to_review;  /* blocks whose preview may have changed */
    id_queue deferred;          /* blocks that a preview has reviewed leniently */
    id_queue blind;             /* blocks from an earlier version, whose preview cannot speak for them */
    box edited; /* this holds the objects and lamps that have been edited since the last settling */
    id_queue cache_to_review; /* groups with samples, whose preview has changed */
    id_queue probes_to_review;
    bool has_unreviewed_probes; /* a preview has left some out */
    uint32_t probes_to_settle;  /* settling has yet to review the probes under this id */
    id_queue thin_pools;        /* the blocks that may hold one */
} dirty_layer;

typedef ARRAY(dirty_layer *) dirty_layer_array;

void invalidator_free(invalidator *rules);
void dirty_layer_free(dirty_layer *layer);

/* ---- invalidator.c ---- */

/* Starts on a new version. */
void invalidator_begin(invalidator *rules, dirty_layer_array layers, const scene_change *change);
void invalidator_end_preview(invalidator *rules, dirty_layer_array layers);
/* The rules have seen all that the edits so far have done to a style. */
void invalidator_end_settling(dirty_layer *layer);
/* Follows the exposure, and returns whether the discard threshold has changed. If that or the noise floor has
 * fallen, what was too dark to matter may matter now. */
bool invalidate_for_exposure(invalidator *rules, dirty_layer_array layers);

/* ---- patch_rules.c ---- */

/* Lists the groups whose patches must be placed again. */
void invalidate_patch_places(invalidator *rules, const scene_change *change);
/* This stage retraces the patches' rays that the edit can have changed, solves for the difference, and lists
 * what reads the patches that changed. */
bool invalidate_patch_light(invalidator *rules, dirty_layer *layer);
/* This stage does the same for the changes that were too small for the preview. */
bool invalidate_settled_light(invalidator *rules, dirty_layer *layer);

/* ---- cache_rules.c ---- */

bool invalidate_cache(const invalidator *rules, dirty_layer *layer);

/* ---- guide_rules.c ---- */

/* Lists the groups that must search for small sources again, or choose their guides again. */
void invalidate_searches(const invalidator *rules, dirty_layer *layer);
/* Has every group plan its search and choose again, since dimmer sources matter backstage now. */
void invalidate_dim_sources(const invalidator *rules, dirty_layer *layer);
/* Makes the guides from what the search has found, and marks the blocks that hold thin pools. */
void invalidate_thin_pools(const invalidator *rules, dirty_layer *layer);
/* This stage measures the light through the guides. */
bool invalidate_guided_light(const invalidator *rules, dirty_layer *layer);

/* ---- direct_rules.c ---- */

/* Lists the blocks that lose their samples without a review, and those whose direct term needs one. */
void invalidate_list_blocks(const invalidator *rules, dirty_layer *layer);
bool invalidate_review_direct(const invalidator *rules, dirty_layer *layer);
/* This stage replaces each stale direct term by its preview, which is one sample. */
bool invalidate_preview_direct(const invalidator *rules, dirty_layer *layer);

/* ---- bounce_rules.c ---- */

/* This stage replaces the bounce term by the preview wherever that has changed. */
bool invalidate_review_bounce(const invalidator *rules, dirty_layer *layer);
/* Tells the film of a term's new preview, whose peak is in lux. */
void invalidate_note_preview(dirty_layer *layer, uint32_t block, term which, float peak, bool is_stale,
                             bool is_forced);

/* ---- blind_rules.c ---- */

/* Lists the blocks whose preview cannot speak for them, and puts in doubt the sentinels among them, and those
 * beside a change. */
void invalidate_list_blind(const invalidator *rules, dirty_layer *layer);
/* Once no block is in doubt any more, this follows up what the replays have found. It returns whether that
 * has made new work. */
bool invalidate_spread_doubt(const invalidator *rules, dirty_layer *layer);

/* ---- probe_rules.c ---- */

bool invalidate_probes(const invalidator *rules, dirty_layer *layer);
