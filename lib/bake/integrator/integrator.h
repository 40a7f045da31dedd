/* Path traces the blocks and probes that need samples, one batch at a time. The styles take turns, and the
 * blocks in an editor's view go first. */
#pragma once

#include "bake/integrator/bounce_jobs.h"
#include "bake/integrator/probes.h"
#include "bake/integrator/progress.h"
#include "scene/result.h"

typedef enum view_priority {
    VIEW_SEEN,
    VIEW_UNSEEN,
    VIEW_COUNT
} view_priority;

typedef struct integrator_layer {
    film *film;
    const source_set *sources;
    irradiance_cache cache;
    probe_set probes;
    id_queue waiting[VIEW_COUNT][TERM_COUNT]; /* blocks */
} integrator_layer;

/* These are in the order of their styles. */
typedef ARRAY(integrator_layer *) integrator_layer_array;

typedef struct integrator {
    dispatcher *dispatch;
    const device_scene *scene;
    stopping_rule rule;
    bake_camera camera;
    bool has_camera, is_watched;
    size_t turn; /* this counts through the layers */
    double shown_at,
        interval;     /* seconds: when unfinished light was last shown, and how long until it is again */
    double paused_at; /* when sampling last stopped for a showing; 0 if it has not in this version */
    progress_meter progress;
} integrator;

integrator_layer integrator_layer_make(const integrator *tracer, film *light, const source_set *sources);
void integrator_layer_free(integrator_layer *layer);
bounce_term integrator_bounce(integrator_layer *layer);

/* Follows the settings of a new version, and looks at everything again if the stopping rule has changed. */
void integrator_follow(integrator *tracer, integrator_layer_array layers);

/* `camera` may be NULL. */
void integrator_set_camera(integrator *tracer, integrator_layer_array layers, const bake_camera *camera);

/* This stage runs one batch, and returns true whenever it is time to show the result. */
bool integrator_sample(integrator *tracer, integrator_layer_array layers);
bool integrator_is_done(integrator_layer_array layers);
