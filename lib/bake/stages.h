/* The bake, as lists of stages. Each list ends with an empty stage. */
#pragma once

#include "bake/pipeline.h"

enum {
    EACH_STYLE = 1,    /* it is run for one layer after another; else for the static one */
    INTERRUPTIBLE = 2, /* a new version need not wait for it */
    ONLY_SHOWS = 4,    /* no sample depends on it, so a shard leaves it out */
};

/* A stage does about one launch's work each time that it is run, and returns whether it is done. */
typedef struct stage {
    const char *name; /* in the profile */
    bool (*run)(pipeline *bake, layer *own);
    int flags;
} stage;

/* A version goes through PREVIEW and SETTLE, and then through REFINE until it is final. With a running
 * average, it goes through AVERAGE_START instead, and then through AVERAGE_PASS until it is final. */
extern const stage PREVIEW[], SETTLE[], REFINE[], AVERAGE_START[], AVERAGE_PASS[];
