/* The stages that preview and refine the probes, and that light texels from them. All work on the selected
 * layer. */
#pragma once

#include "bake/grids.h"

typedef struct probe_state {
    uint32_t grid; /* NONE for a free probe */
    uint32_t passes;
    float noise;
    bool is_new;
} probe_state;

struct probe_table {
    ARRAY(resident_grid) grids; /* by slot */
    ARRAY(probe_state) states;
    content_hash lattices; /* of all that a look-up depends on but the light */
    bool has_new_probes, has_new_look_up;

    id_queue waiting;  /* for passes */
    id_queue unlooked; /* blocks that wait for a look-up */
    job_array batch;
};

void probes_free(level *world, probe_table *probes);

/* These are stages, and yield whether they are done. */
bool probes_preview(level *world);
bool probes_blend(level *world, uint32_t pass);
bool probes_show(level *world);
bool probes_look_up(level *world);

/* Adds a pass to the next of the probes that wait for one. */
void probes_refine(level *world);
/* After a probe has had passes added. */
void probes_note_passes(level *world, uint32_t id, uint32_t passes, float noise);
/* After a change of the quota. */
void probes_recheck(level *world);
/* Has a block's indirect light replaced by the probes', if that is the source. */
void probes_want_look_up(level *world, uint32_t block);
