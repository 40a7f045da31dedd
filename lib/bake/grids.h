/* The scene's probe grids on the device, and their light as it is streamed. */
#pragma once

#include "bake/edit.h"
#include "bake/store.h"
#include "scene/result.h"

typedef struct resident_grid {
    content_hash key;     /* of its probes' records */
    range probes;         /* those in the range that is baked */
    range changed;        /* holds those that have changed since they were read */
    uint32_t first_light; /* in `grid_light` */
    bool is_shown;
    /* By probe of the whole grid. */
    ARRAY(probe_light) measured;
    ARRAY(bake_probe) shown;
} resident_grid;

typedef struct probe_table probe_table;

/* For the selected layer. */
void grids_update(level *world);
void grid_vacate(level *world, probe_table *table, resident_grid *resident);

/* Reads the probes that have changed, fills the buried ones, and lists the differences for the next update.
 */
void grids_show(level *world);
/* Lists blanks for a style that is gone. */
void grids_withdraw(level *world, uint32_t style);
