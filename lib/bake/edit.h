/* What one version changed, and the work that its preview finds to do. */
#pragma once

#include "bake/id_queue.h"
#include "bake/jobs.h"
#include "base/blob.h"

typedef struct level level;
typedef struct layer layer;

typedef struct edit {
    ARRAY(box) boxes; /* hold all geometry that came or went */
    bool is_fresh;    /* every instance and probe starts from nothing */
    bool drops_all;   /* no sample is kept */
    bool is_previewed;
    bool is_settled; /* every sample that is left belongs to this version */
    bool has_fingerprint;
    content_hash fingerprint; /* of all that its samples depend on */

    job_set surveyed; /* blocks that are new, or near a box */
    job_set touched;  /* those that turned out to be within reach of it */
    job_set groups;   /* that are new, repainted or near a box */
    job_set audited;  /* blocks whose direct light may have changed, in the selected layer */
} edit;

/* Merges the boxes until they are few enough for the kernels to try each. */
void edit_merge_boxes(edit *change);
bool boxes_overlap(const box *boxes, size_t count, box bounds);
bool edit_overlaps(const edit *change, box bounds);
void edit_clear(edit *change);
void edit_free(edit *change);
