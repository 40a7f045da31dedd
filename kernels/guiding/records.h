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
    word is_vital;  /* links and direction maps would miss the source; otherwise it only speeds up a texel's
                       first paths */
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
    word are_new; /* they were made anew, so no point keeps one for having had it */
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

/* What a direction map must know of a path's first direction, to learn from it. */
typedef struct first_direction_record {
    float weight;  /* the BSDF's pdf over the direction's own */
    float density; /* its pdf on the octahedral square */
    unsigned short bin, is_bsdf_sample;
} first_direction_record;

/* A set of the patches of a group, with a bit for each. */
typedef struct patch_set {
    word halves[2];
} patch_set;

/* A set of lights is kept as one word, in which several lights may share a bit. */
#define LIGHT_BIT(slot) (1U << (slot) % 32)

/* What a search looks for. */
enum {
    SEARCH_POOL,
    SEARCH_OPENING,
    SEARCH_KINDS
};

/* A patch searches in rounds of at most this many rays for each source. */
#define SEARCH_ROUND 256U
/* A small source is outlined by this many points of its rim. */
#define RIM_POINTS 12

/* Decides how many rays each patch of a group spends on each kind of search. */
typedef struct search_plan_job {
    word group;
    word most_rays; /* under 65536 */
    box changed;
    struct {
        word rays;
        word wanted[LANES];   /* by patch: 16 bits for each kind */
        word lights;          /* a LIGHT_BIT() for each light whose pools are worth a search */
        word crossing_lights; /* those of them whose rays to the group may cross `changed` */
    } result;
} search_plan_job;

/* A small source, as one round of a search has found it. */
typedef struct small_source {
    float radiance;      /* luminance; 0 if nothing was found */
    float ambient;       /* lux: the indirect light of the patch that found it */
    float view_distance; /* metres: about how far away the surfaces are that see it */
    vec3 rim[RIM_POINTS];
    vec3 origin,
        direction; /* of the ray that found it: from a pool to its light, or out through an opening */
    float length;
} small_source;

/* Which of a patch's rays a search traces. */
typedef struct search_round {
    word kind, number;
    word light; /* for pools: one LIGHT_BIT(). The first also stands for the peak of the environment */
} search_round;

typedef struct found_source {
    word patch;
    search_round round;
    small_source source;
} found_source;

/* Runs one round for some patches of a group. */
typedef struct search_job {
    word group;
    search_round round;
    patch_set patches;
    /* Only the patches of this set trace all their rays. The others trace those that cross `changed`, since
     * the rest found nothing before. */
    patch_set thorough;
    box changed;
    struct {
        word rays;
        word find_count; /* in the first job of a launch: of `finds`, from all its jobs */
    } result;
} search_job;

/* Chooses the guides of each patch of a group, and measures the light that comes through them. */
typedef struct guide_choice_job {
    word group;
    struct {
        word rays;
        word has_vital;    /* a patch has a vital guide */
        word has_switched; /* one has gained its first such, or lost its last */
        word has_new_light;
    } result;
} guide_choice_job;
