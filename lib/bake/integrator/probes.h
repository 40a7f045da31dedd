/* The light probes of one style: where the scene's grids lie on the device, and the passes that each probe
 * has had. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/integrator/stopping_rule.h"

typedef struct resident_grid {
    content_hash key;    /* of its probes' records */
    uint64_t generation; /* this changes whenever the grid starts from nothing */
    range probes;        /* those in the range that is baked */
    range changed;       /* this holds the probes that have changed since probes_take_changes() */
} resident_grid;

typedef struct probe_state {
    uint32_t grid; /* NONE if the probe is free, or is another style's */
    uint32_t passes;
    float noise;
    bool is_new;
} probe_state;

typedef struct probe_set {
    dispatcher *dispatch;
    const device_scene *scene;
    const stopping_rule *rule;
    workspace *space;
    ARRAY(resident_grid) grids; /* by slot */
    ARRAY(probe_state) states;
    id_queue waiting; /* for passes */
    bool has_new;     /* some probe may be new */
} probe_set;

void probes_follow(probe_set *probes, const scene_change *change);
void probes_free(probe_set *probes);

/* After a probe's mean has been set back to its preview. */
void probes_drop(probe_set *probes, uint32_t probe);
/* After a probe has had passes added, or has been given saved ones: `passes` is their new total. */
void probes_set_passes(probe_set *probes, uint32_t probe, uint32_t passes, float noise);
/* After a change of the stopping rule. */
void probes_recheck(probe_set *probes);

/* Returns whether any probe has become new since the last call. */
bool probes_take_new(probe_set *probes);

/* Adds a pass to one batch of the probes that wait for one, and returns how many they were. */
double probes_sample(probe_set *probes);
/* Mixes a pass into the running average of one batch of probes, from `*next` on. Returns whether that was the
 * last. */
bool probes_average(probe_set *probes, uint32_t pass, uint32_t *next);
/* Runs a batch whose kernel works in parts, and then the kernel that adds those up. */
void probes_run_batch(batch *work, kernel_name sum);

range probes_take_changes(probe_set *probes, uint32_t slot);

/* A grid's lattice in the device's coordinates, and the range of its probes that is baked. */
probe_lattice grid_lattice(const device_scene *resident, const scene_grid *grid);
range grid_baked_range(const scene_grid *grid);
