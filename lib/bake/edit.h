/* What one version changed, and the work that its preview finds to do. */
#pragma once

#include "bake/id_queue.h"
#include "bake/jobs.h"

typedef struct level level;

typedef struct edit {
    ARRAY(box) boxes;    /* hold all geometry that came or went */
    bool is_fresh;       /* every instance and probe starts from nothing */
    bool drops_all;      /* no sample is kept */
    bool relights_all;   /* too many lights changed to follow each */
    bool has_new_extras; /* the optional outputs start from nothing */
    bool has_new_light;  /* the probes have yet to look at it */
    bool is_previewed;
    word group_flags; /* for every group */

    job_set surveyed; /* blocks that are new, or near a box */
    job_set touched;  /* those that turned out to be within reach of it */
    job_set groups;
    job_set audited;  /* blocks whose direct light may have changed */
    job_set relit;    /* those where it did */
    job_set reviewed; /* blocks whose bounced light may have changed */
} edit;

/* Merges the boxes until they are few enough for the kernels to try each. */
void edit_merge_boxes(edit *change);
bool edit_overlaps(const edit *change, box bounds);
void edit_clear(edit *change);
void edit_free(edit *change);
