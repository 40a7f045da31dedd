/* Estimates how much of a version's path tracing is done, as a fraction of its time. */
#pragma once

#include "bake/integrator/stopping_rule.h"

/* The kinds of work, which differ in what a sample costs. The first two are the terms. */
enum {
    WORK_CACHE = TERM_COUNT,
    WORK_PROBES,
    WORK_KINDS
};

typedef struct work_tally {
    double seconds,
        samples; /* a sample is one for each member of a block or a group, or one pass of a probe */
} work_tally;

typedef struct progress_meter {
    work_tally rates[WORK_KINDS]; /* over all versions */
    double seconds;               /* spent on this version */
    float fraction;               /* it never falls within a version */
} progress_meter;

void progress_begin_version(progress_meter *meter);
void progress_add(progress_meter *meter, int kind, double seconds, double samples);
/* `owed` has the samples of each kind that are still to be taken. */
void progress_update(progress_meter *meter, const double owed[WORK_KINDS]);
