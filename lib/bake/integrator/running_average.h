/* With a blend window, the light is a running average: each pass takes one sample for every texel and one
 * pass for every probe, and nothing is ever dropped. */
#pragma once

#include "bake/integrator/integrator.h"

typedef struct running_average {
    dispatcher *dispatch;
    const device_scene *scene;
    uint32_t pass;          /* the number of the next one */
    uint32_t idle_passes;   /* since the last edit */
    uint32_t next;          /* the block or probe that the current stage goes on from */
    bool is_on, has_extras; /* in the last version */
} running_average;

/* Starts again from black if the average has just been turned on, or has gained the optional outputs. */
void running_average_follow(running_average *average, film_array films);

/* These stages run one batch of a pass, and return whether they are done. */
bool running_average_direct(running_average *average, film *light);
bool running_average_bounce(running_average *average, integrator_layer *layer);
bool running_average_probes(running_average *average, probe_set *probes);
void running_average_end_pass(running_average *average);

/* Returns the fraction that has run of the passes that `final` asks for after an edit. */
float running_average_progress(const running_average *average);
