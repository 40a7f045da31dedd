/* The light of one style's probes as it is shown: streamed in runs, and looked up by texels if they take
 * their indirect light from the probes. */
#pragma once

#include "bake/integrator/probes.h"
#include "bake/output/probe_fill.h"
#include "bake/output/tiles.h"

typedef struct shown_grid {
    uint64_t generation;  /* of the resident grid that this follows */
    uint32_t first_light; /* in `grid_light` */
    bool is_shown;
    probe_fill fill;
    id_queue to_show;
    ARRAY(bake_probe) shown; /* by probe of the whole grid */
} shown_grid;

typedef struct probe_output {
    probe_set *probes;
    film *film;
    ARRAY(shown_grid) grids; /* by slot */
    content_hash lattices;   /* a hash of all that a look-up depends on, apart from the light */
    word look_up_grids;
} probe_output;

void probe_output_free(probe_output *output);
void probe_output_follow(probe_output *output);
/* Has every probe listed again, after a change of what is negligible. */
void probe_output_reshow(probe_output *output);

/* Reads the probes that have changed, fills the buried ones, and adds the differences to `runs`. A styled
 * probe that gives no more than `negligible` lux is black. */
void probe_output_show(probe_output *output, float negligible, probe_run_array *runs);
/* This stage gives a batch of redrawn blocks their indirect light from the probes, and returns whether it is
 * done. */
bool probe_output_look_up(probe_output *output, tile_table *tiles);
/* Adds blanks to `runs` for a style that is gone. */
void probe_output_withdraw(const scene *snapshot, uint32_t style, probe_run_array *runs);
