/* Path guiding towards small sources of indirect light. A guide is a box around an opening to the sky, or
 * around a pool of direct light. Points that such a source matters to send extra paths through its box. */
#pragma once

#include "kernels/radiosity/records.h"

/* A style keeps this many guides: those that save the most variance. */
#define MOST_GUIDES 1024

typedef struct guide_record {
    vec3 centre;
    float reach; /* metres: no point further from the centre uses it; 0 for an unused slot */
    vec3 axes[3];
    vec3 half_size;
    float radiance; /* the luminance that a ray finds if it goes through the source */
} guide_record;

/* A point uses at most this many guides. Where it sees more sources than that, BSDF samples find the rest. */
#define GUIDES_PER_POINT 64

/* The guides that a patch or a probe has chosen, the brightest first. Each entry is an index in `guides`,
 * plus MOST_GUIDES times a weight. */
typedef struct guide_choice {
    unsigned short entries[GUIDES_PER_POINT];
} guide_choice;

typedef struct guiding_constants {
    word guide_count;
} guiding_constants;

#define MAP_SIDE 16U
#define MAP_BINS (MAP_SIDE * MAP_SIDE)

/* From which directions a block's light comes, in world space. */
typedef struct direction_map {
    /* By bin, the integral of the squared light. The last is the second moment that BSDF samples would have.
     */
    word moments[MAP_BINS + 1];
    float share; /* of the paths that follow the map */
    unsigned short cdf[MAP_BINS];
} direction_map;

/* What a search looks for. */
enum {
    SEARCH_POOL,
    SEARCH_OPENING,
    SEARCH_KINDS
};

/* A patch searches in rounds of at most this many rays for each source, and each round is a job. */
#define SEARCH_ROUND 256U
/* A small source is outlined by this many points of its rim. */
#define RIM_POINTS 12

/* Decides how many rays each patch of a group spends on each kind of search. */
typedef struct search_plan_job {
    word group;
    word most_rays; /* under 65536 */
    struct {
        word rays;
        word wanted[LANES]; /* by patch: 16 bits for each kind */
    } result;
} search_plan_job;

/* A small source, as one round of a search has found it. */
typedef struct small_source {
    float radiance;      /* luminance; 0 if nothing was found */
    float ambient;       /* lux: the indirect light of the patch that found it */
    float view_distance; /* metres: about how far away the surfaces are that see it */
    vec3 rim[RIM_POINTS];
} small_source;

typedef struct search_job {
    word patch, kind, round;
    box changed; /* only the rays that cross this box are traced, since the others found nothing before */
    struct {
        word rays;
        small_source found;
    } result;
} search_job;

/* Chooses the guides of each patch of a group, and measures the light that comes through them. */
typedef struct guide_choice_job {
    word group;
    struct {
        word rays;
        word has_guides;
        word has_new_light;
    } result;
} guide_choice_job;
