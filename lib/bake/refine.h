/* Adds samples to the blocks that need them, those in view first, and filters the result. */
#pragma once

#include "bake/baker.h"
#include "bake/quota.h"

enum {
    VIEW_SEEN,
    VIEW_UNSEEN,
    VIEW_COUNT
};

/* The blocks of one layer. */
typedef struct refine_queues {
    id_queue waiting[VIEW_COUNT][TERM_COUNT];
    id_queue unshown;    /* have samples that no tile shows yet */
    id_queue unbalanced; /* have been through the first pass of the filter */
    id_queue unfinished; /* have been sampled since the last `final` */
} refine_queues;

typedef struct refiner {
    quota wanted;
    bool denoises;
    bake_camera camera;
    bool has_camera;

    id_queue unjoined; /* blocks that were surveyed after their texels were joined */
    job_array batch;
    size_t turn;               /* of the layers */
    double shown_at, interval; /* seconds */
    double samples_taken;      /* for this version, times blocks */
} refiner;

/* Follows a change of the settings. */
void refiner_update(level *world);
void refine_queues_free(refine_queues *queues);
/* NULL: no camera. */
void refiner_set_camera(level *world, const bake_camera *camera);
/* Queues a block of the selected layer, if it needs samples. */
void refiner_add(level *world, uint32_t block);
/* Likewise for one that has new samples, which are to be shown. */
void refiner_note_samples(level *world, uint32_t block);

/* These are stages, and yield whether they are done. Joining makes the graph that the filter walks. Sampling
 * takes the layers in turn, and is done whenever it is time to show the result. Filtering works on the
 * selected layer. */
bool refiner_join(level *world);
bool refiner_sample(level *world);
bool refiner_filter(level *world);
bool refiner_balance(level *world);

bool refiner_is_done(const level *world);
/* An estimate of the share of the work that is done. */
float refiner_fraction(const level *world);
