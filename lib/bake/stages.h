/* The bake, as lists of stages that each end with an empty one. */
#pragma once

#include "bake/edit.h"

enum {
    EACH_STYLE = 1, /* it is run for one layer after another */
    GIVES_WAY = 2,  /* a new version need not wait for it */
    SHOWS = 4,      /* no sample depends on it, so a shard leaves it out */
};

/* A stage does one launch's work each time that it is run, and yields whether it is done. */
typedef struct stage {
    bool (*run)(level *world);
    int flags;
} stage;

/* A version goes through these three in turn, or else through BLEND. */
extern const stage PREVIEW[], SETTLE[], REFINE[], BLEND[];
/* Where BLEND repeats from. */
#define BLEND_PASS (BLEND + 2)
