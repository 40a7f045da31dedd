/* All the parts of the baker, for one scene on one device. Only the files of this folder see them all: each
 * part is handed the few others that it needs. */
#pragma once

#include "bake/confinement.h"
#include "bake/integrator/running_average.h"
#include "bake/invalidate/invalidator.h"
#include "bake/output/filter.h"
#include "bake/output/imports.h"
#include "bake/output/probe_runs.h"

/* What each part keeps for one style. */
typedef struct layer {
    workspace *space;
    source_set sources;
    film *film;
    guide_set guides;
    integrator_layer paths;
    dirty_layer dirty;
    filter denoiser;
    probe_output probes;
} layer;

/* The layers in the order of their styles, and the same list as each part takes it. */
typedef struct layer_list {
    ARRAY(layer *) all;
    source_set_array sources;
    film_array films;
    integrator_layer_array paths;
    dirty_layer_array dirty;
} layer_list;

typedef struct pipeline {
    allocator memory;
    dispatcher dispatch;
    device_scene scene;
    texel_table texels;
    exposure meter;
    patch_table patches;
    solver solve;
    integrator tracer;
    visibility_table visibility;
    running_average average;
    invalidator rules;
    confinement shut_in;
    tile_table tiles;
    probe_run_array probe_runs; /* for the next update */
    chunk_identity identity;
    import_queue *imports; /* the baker's, since they outlast the device */
    layer_list layers;
    bool is_settled; /* the latest version has been through SETTLE */
} pipeline;

/* `profile` and `imports` must outlast it. */
pipeline *pipeline_create(device *compute, bake_profile *profile, import_queue *imports, bool keeps_stale);
void pipeline_destroy(pipeline *bake);

/* Brings every part up to a version, and lists the work that its preview has to do. It retains both. */
void pipeline_update(pipeline *bake, const scene *snapshot, const layout *places);
void pipeline_end_preview(pipeline *bake);
void pipeline_end_refining(pipeline *bake);
/* Whether every sample that is left is known to belong to the latest version. */
bool pipeline_is_judged(pipeline *bake);
/* Forgets the tiles and probes that the last step handed out, and gives the next launches about `seconds`
 * each. */
void pipeline_begin_step(pipeline *bake, double seconds);
/* Measures the exposure if `measures`, and has every part follow it. */
void pipeline_expose(pipeline *bake, bool measures);
