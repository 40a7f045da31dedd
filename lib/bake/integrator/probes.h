/* The light probes of one style: where the scene's grids lie on the device, and the passes that each probe
 * has had. */
#pragma once

#include "bake/integrator/irradiance_cache.h"
#include "bake/integrator/probe_visibility.h"
#include "bake/integrator/stopping_rule.h"

/* The boxes of this many moves are kept apart. */
#define REMEMBERED_MOVES 16

typedef struct resident_grid {
    content_hash key;    /* of its probes' records */
    uint64_t generation; /* this changes whenever the grid starts from nothing */
    range probes;        /* those in the range that is baked */
    id_queue changed;    /* the indices of those whose mean has changed since they were shown */
} resident_grid;

typedef struct probe_state {
    uint32_t grid; /* NONE if the probe is free, or is another style's */
    uint32_t passes;
    float noise;
    uint32_t seen_moves;  /* the set's `move_count` when its links were last brought up to date */
    uint32_t listed_edit; /* the last version whose preview has listed it for a review */
    bool is_new;
    bool is_buried; /* by its preview */
} probe_state;

typedef struct probe_set {
    dispatcher *dispatch;
    const device_scene *scene;
    const stopping_rule *rule;
    const visibility_table *visibility;
    workspace *space;
    ARRAY(resident_grid) grids; /* by slot */
    ARRAY(probe_state) states;
    id_queue waiting; /* for passes */
    id_queue unpreviewed;

    /* Entry `i` holds all that came or went in the last `i + 1` versions that moved anything. The last entry
     * holds all that any probe has yet to see. The second list leaves the latest version out. */
    box moves[REMEMBERED_MOVES], earlier_moves[REMEMBERED_MOVES];
    uint32_t move_count;
} probe_set;

void probes_follow(probe_set *probes, const scene_change *change);
/* After the visibility has been found: starts the probes anew that an adaptive grid now traces, or leaves
 * out. */
void probes_follow_visibility(probe_set *probes);
void probes_free(probe_set *probes);

/* A probe's id among those of all grids, from its index in its own, and the reverse. */
uint32_t probes_id(const probe_set *probes, uint32_t slot, uint32_t index);
uint32_t probes_index(const probe_set *probes, uint32_t id);
/* False for an id that is free, and for a probe that is interpolated. */
bool probes_is_traced(const probe_set *probes, uint32_t id);

/* Returns a box around the moves that a probe's links have missed, and counts them as seen. */
box probes_catch_up(probe_set *probes, uint32_t id, bool without_latest);
/* After all probes have caught up. */
void probes_forget_moves(probe_set *probes);

/* After a probe's mean has been set back to its preview. */
void probes_drop(probe_set *probes, uint32_t probe, bool is_buried);
/* After a probe has had passes added, or has been given saved ones: `passes` is their new total. */
void probes_set_passes(probe_set *probes, uint32_t probe, uint32_t passes, float noise);
/* After a change of the stopping rule. */
void probes_recheck(probe_set *probes);

/* Adds a pass to one batch of the probes that wait for one, and returns how many got it. The others have
 * asked the cache for what they lacked. */
double probes_sample(probe_set *probes, irradiance_cache *cache);
/* Mixes a pass into the running average of one batch of probes, from `*next` on. Returns whether that was the
 * last. */
bool probes_average(probe_set *probes, uint32_t pass, uint32_t *next);
/* Runs a batch whose kernel works in parts, and then the kernel that adds those up. */
void probes_run_batch(batch *work, kernel_name sum);
