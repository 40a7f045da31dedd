/* The light of every probe of a grid: as it was traced, or else from its neighbours. A probe that an adaptive
 * grid leaves out is interpolated, and a buried one is filled. A change costs only the probes that it
 * reaches. */
#pragma once

#include "bake/integrator/probe_visibility.h"

/* The arrays are by probe of the whole grid. Zeroed, it is empty. */
typedef struct probe_fill {
    ARRAY(probe_light) traced, lights;
    index_array depths; /* the steps to a valid probe, or NONE if there is no way to one */
    id_queue dirty;     /* their light is to be found again */
} probe_fill;

void probe_fill_begin(probe_fill *fill, const scene_grid *grid);
void probe_fill_free(probe_fill *fill);
/* Follows the dirty probes, and adds to `changed` each probe whose light that changes. */
void probe_fill_update(probe_fill *fill, const visibility_table *visibility, uint32_t slot,
                       id_queue *changed);
