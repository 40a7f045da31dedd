/* Adds samples to the blocks that need them, those in view first, and filters the result. */
#pragma once

#include "bake/baker.h"
#include "bake/quota.h"

enum {
    VIEW_SEEN,
    VIEW_UNSEEN,
    VIEW_COUNT
};

typedef struct refiner {
    quota wanted;
    bool denoises;
    bake_camera camera;
    bool has_camera;

    id_queue waiting[VIEW_COUNT][TERM_COUNT];
    job_array batch;
    id_queue unshown;    /* have samples that no tile shows yet */
    id_queue unfinished; /* have been sampled since the last `final` */
    double shown_at;
    double samples_taken; /* for this version, times blocks */
} refiner;

/* Follows a change of the settings. */
void refiner_update(level *world);
void refiner_free(refiner *refine);
/* NULL: no camera. */
void refiner_set_camera(level *world, const bake_camera *camera);
/* Queues a block, if it needs samples. */
void refiner_add(level *world, uint32_t block);

/* These two are stages, and yield whether they are done. Sampling is, whenever it is time to show the result.
 */
bool refiner_sample(level *world);
bool refiner_filter(level *world);

bool refiner_is_done(const level *world);
/* An estimate of the share of the work that is done. */
float refiner_fraction(const level *world);
