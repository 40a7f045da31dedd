/* What each probe can see, which all styles share. It depends on the geometry within PROBE_SIGHT alone. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/dispatch/id_queue.h"
#include "bake/integrator/grids.h"
#include "scene/result.h"

typedef ARRAY(bake_probe_run) probe_run_array;

typedef struct grid_visibility {
    content_hash key;               /* of all that it depends on, apart from the geometry */
    ARRAY(probe_visibility) probes; /* by probe of the whole grid */
    id_queue waiting;
    /* What the latest version has changed. */
    bool is_new;
    index_array changed;
    index_array regraded; /* the probes that were interpolated and are now traced, or the reverse */
} grid_visibility;

typedef struct visibility_table {
    dispatcher *dispatch;
    const device_scene *scene;
    ARRAY(grid_visibility) grids; /* by slot */
    bool is_sent; /* `grid_visibility` on the device lacks at most the probes that are `changed` */
} visibility_table;

void visibility_free(visibility_table *table);
/* Lists the probes that are new, or near the edit. */
void visibility_follow(visibility_table *table, const scene_change *change);
/* This stage finds what a batch of them sees, and returns whether it is done. It then adds the differences to
 * `runs`. */
bool visibility_find(visibility_table *table, workspace *space, probe_run_array *runs);

/* An adaptive grid traces only every other probe along each axis where no surface is in sight. For one that
 * it leaves out, this returns the axis along which it is the mean of its neighbours; for any other, -1. */
int visibility_interpolated_axis(const visibility_table *table, uint32_t slot, uint32_t index);
