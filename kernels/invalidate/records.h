/* The tolerances by which an edit makes samples stale, and the jobs of the kernels that apply them. */
#pragma once

#include "kernels/integrator/records.h"

/* A block or a probe drops its samples once its preview has moved by this fraction since they were begun.
 * That is under a third of the default noise, so what is kept cannot be told from a fresh bake. */
#define STALE_FRACTION 0.006F
/* During a drag, a block without samples shows its new preview only after it has moved by this fraction,
 * which is half the preview's own error. */
#define LENIENT_FRACTION 0.02F
/* A group drops its irradiance cache once its preview has moved by this fraction, as a root mean square. Only
 * part of a texel's light comes through any one group, so this can be larger than STALE_FRACTION. */
#define CACHE_STALE_FRACTION 0.01F
/* In patch sizes: a link is traced again if it ends this near to the edit, which may now stand between the
 * hit and its patch. */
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

/* Compares a block's preview with what it was when its samples were begun. If they are stale, the block shows
 * the preview again. */
typedef struct bounce_review_job {
    word block;
    word drops_samples; /* they are stale whatever the comparison says */
    word is_lenient;    /* it has no samples, so LENIENT_FRACTION applies */
    word may_skip;      /* it will be reviewed again, so the job may end if a few texels show no change */
    struct {
        word rays;
        word is_stale;
        /* The rest is left at zero by a job that is skipped. */
        word buried_texels, unbound_texels;
        word has_rivals;
        float luminance; /* of both terms, summed over the texels */
        word peak_bits;  /* the bits of a float: the most light of any texel and channel in the preview */
    } result;
} bounce_review_job;

typedef struct cache_review_job {
    word group;
    struct {
        word rays;
        word is_stale;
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
