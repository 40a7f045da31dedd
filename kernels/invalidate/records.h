/* The tolerances by which an edit makes samples stale, and the jobs of the kernels that apply them. */
#pragma once

#include "kernels/integrator/records.h"

/* STALE_FRACTION is with the path tracer's records, since a replay applies it too. */

/* A block shows its new preview only after that has moved by this fraction, which is half the preview's own
 * error. During a drag, smaller changes are not looked at. */
#define LENIENT_FRACTION 0.02F
/* Where things have moved, a block whose preview has changed by more than this is dropped without a replay,
 * which could not save it. */
#define HOPELESS_FRACTION 0.12F
/* A patch loses its irradiance cache once its preview has moved by the first of these, and a whole group once
 * their mean has moved by the second. Only part of a texel's light comes through any one of them, so these
 * can be larger than STALE_FRACTION. */
#define PATCH_STALE_FRACTION 0.03F
#define GROUP_STALE_FRACTION 0.01F
/* In patch sizes of what it hits: a link is traced again if it ends this near to the edit, which may now
 * stand between the hit and its patch. */
#define LINK_END_MARGIN 1.0F
/* A texel tries this many shadow rays to a light that has not reached its block, which is as many as a fresh
 * bake would take before it left the block dark. */
#define DIRECT_REVIEW_SAMPLES 4

/* Brings the links and the direct light of a group of patches up to date. */
typedef struct patch_update_job {
    word group;
    word dirty; /* GROUP_ flags; with none, the kernel finds out what the edit has changed */
    struct {
        word rays;
        word has_new_light;
        group_bounds bounds; /* only if it has */
    } result;
} patch_update_job;

typedef struct direct_review_job {
    word block;
    word light_count;    /* of `reviewed_lights` */
    word reached_lights; /* a LIGHT_BIT() for each light that its samples may hold */
    struct {
        word rays;
        word is_stale;
    } result;
} direct_review_job;

/* What a review finds a block's bounce term to be. */
enum {
    VERDICT_UNCHANGED,
    VERDICT_DOUBTED, /* its witness must be replayed */
    VERDICT_SHIFTED, /* the same, and until then it shows the change in its preview */
    VERDICT_STALE,   /* it has lost its samples, and shows the preview */
};

/* Compares a block's preview with what it was when its samples were last known to be right. */
typedef struct bounce_review_job {
    word block;
    word drops_samples; /* they are stale whatever the comparison says */
    word may_skip;      /* it will be reviewed again, so the job may end if a few texels show no change */
    float tolerance;    /* a larger relative change puts the samples in doubt */
    float most_change;  /* one that is also larger than this makes them stale */
    struct {
        word rays;
        word verdict;
        /* The rest is left at zero by a job that is skipped. */
        word buried_texels, unbound_texels;
        word has_rivals;
        vec3 drift;      /* the signed change, as in a replay's result */
        float luminance; /* of both terms, summed over the texels */
        word peak_bits;  /* the bits of a float: the most light of any texel and channel in the preview */
    } result;
} bounce_review_job;

/* Asks whether the light has changed beside a block whose preview cannot speak for it. */
typedef struct blind_review_job {
    word block;
    word is_unexplained; /* all its texels count; else only those that see no patch */
    word has_witness;
    struct {
        word rays;
        word is_near_change;
    } result;
} blind_review_job;

typedef struct cache_review_job {
    word group;
    struct {
        word rays;
        word is_empty; /* none of its patches has a cache */
        patch_set stale;
        /* By channel, the mean relative change over the group: the part in those patches, and the rest. */
        vec3 stale_change, kept_change;
    } result;
} cache_review_job;

/* Previews a probe, and then compares that with the preview when its samples were begun. */
typedef struct probe_review_job {
    word probe;
    word is_new;        /* it has no links yet */
    word drops_samples; /* they are stale whatever the comparison says */
    word has_missed;
    box missed; /* holds what has moved since its last review, apart from what the edit's boxes hold */
    struct {
        word rays;
        word is_stale;
        word has_changed_visibly; /* by LENIENT_FRACTION */
        word is_buried;
    } result;
} probe_review_job;
