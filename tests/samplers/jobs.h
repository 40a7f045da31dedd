/* What test_samplers.c asks of program.cl. Every sampler is seen as one of the unit square: directions are
 * mapped onto it with equal areas, and each choice of a discrete sampler takes one bin. */
#pragma once

#include "kernels/dispatch/records.h"

/* Each entry is X(NAME, name), and program.cl defines name_draw() and name_density(). */
// clang-format off
#define SAMPLER_CATALOGUE(X)                                                                                 \
    X(SOBOL, sobol)                                                                                          \
    X(DISC, disc)                                                                                            \
    X(BSDF, bsdf)                                                                                            \
    X(AREA_LIGHT, area)                                                                                      \
    X(ENVIRONMENT, sky)                                                                                      \
    X(EMITTERS, emitters)                                                                                    \
    X(EMITTER_POINT, emitter_origin)                                                                         \
    X(EMITTER_RAY, emitter_ray)                                                                              \
    X(LAMP_TREE, lamp_tree)                                                                                  \
    X(LAMP_CHOICE, lamp_choice)                                                                              \
    X(LAMP_POINT, lamp_origin)                                                                               \
    X(LAMP_RAY, lamp_ray)                                                                                    \
    X(GUIDES, guided)                                                                                        \
    X(DIRECTION_MAP, mapped)
// clang-format on

#define AS_SAMPLER_NAME(NAME, name) SAMPLER_##NAME,
enum {
    SAMPLER_CATALOGUE(AS_SAMPLER_NAME)
};

/* The square has this many bins each way. */
#define BINS 32
/* A bin's density is integrated over this many strata each way. */
#define STRATA 32

enum {
    TASK_DRAW,      /* each lane draws an independent sample */
    TASK_SEQUENCE,  /* each lane draws the next sample of one sequence */
    TASK_INTEGRATE, /* each lane gives one bin's probability, as its `density` */
    TASK_BUILD_MAP, /* one lane turns the first direction map's moments into its distribution */
};

typedef struct sampler_setup {
    word sampler;
    vec3 position, normal, face; /* of the point that samples */
    float parameter;             /* its meaning is the sampler's */
} sampler_setup;

typedef struct sampler_job {
    sampler_setup setup;
    word task;
    struct {
        word rays;
    } result;
} sampler_job;

typedef struct sampler_answer {
    vec2 place;    /* outside the square if there is no sample */
    float claimed; /* the pdf that the sample's light was divided by; 0 if it does not tell */
    float density; /* that of the place */
} sampler_answer;
