/* The jobs of the path tracer, and the light probes. */
#pragma once

#include "kernels/guiding/records.h"
#include "lib/runtime/probe_formulas.h"
#include "lib/runtime/probe_visibility.h"

/* Samples are drawn in rounds. Each round is stratified by itself, and a block may stop only between rounds.
 */
#define FIRST_ROUND 16U
#define LARGEST_ROUND 256U

static inline word round_size(word samples_before)
{
    word size = FIRST_ROUND;
    while (size < LARGEST_ROUND && 4 * size <= samples_before)
        size *= 2;
    return size;
}

/* Returns the first sample of the round that a sample lies in. */
static inline word round_start(word sample)
{
    return sample - sample % round_size(sample);
}

/* Adds the preview of a block's texels to `metered_light`. */
typedef struct metering_job {
    word block;
    word first_total;
    word stride; /* one texel in this many is metered */
    struct {
        word rays;
    } result;
} metering_job;

/* Samples the direct term of a block, and then measures its noise. */
typedef struct direct_job {
    word block;
    word first_sample, sample_count; /* for each light */
    word starts_mean;                /* what the film held is discarded */
    word is_preview;                 /* it samples the texels' centres, and reports their peak */
    word is_wide;                    /* a whole work-group shares each texel's samples */
    struct {
        word rays;
        word peak_bits;      /* the bits of a float: the most light of any texel and channel */
        word reached_lights; /* a LIGHT_BIT() for each light that reached a texel */
        word has_soft_light; /* one that a single sample does not give exactly faces some texel */
        float noise;         /* relative, as a root mean square over the block */
    } result;
} direct_job;

/* What one path has found. */
typedef struct path_record {
    vec3 irradiance;
    word rays;
    union {
        float along_first; /* from a texel: the luminance that came along its first direction */
        float unfaded;     /* from a patch: the throughput with which it reached the limit of bounces */
    };
    first_direction_record first; /* from a texel */
} path_record;

/* What a path from a texel has found for the optional outputs. */
typedef struct path_extras_record {
    vec3 moment;
    union {
        word first_direction; /* packed, while the path is under way */
        float openness;
    };
} path_extras_record;

/* A block that needs this many paths a texel is lit by rare bright ones. */
#define RARE_LIGHT_SAMPLES 64
/* In such a block, a texel that is quiet enough rests, while the others of its block go on. It then takes
 * only one in this many of a round's paths. */
#define RESTING_DIVISOR 16U

/* What a block's paths have found out so far, beyond their mean. */
typedef struct block_history {
    direction_map map;
    word path_counts[LANES];    /* by texel */
    float squares[LANES];       /* by texel: the mean of their squared luminance */
    unsigned char rests[LANES]; /* by texel: whether it may rest in the next round */
    unsigned char order[LANES]; /* the texels of the last round, with those that rested at the end */
} block_history;

/* An edit that changes the light of a block or a probe by less than this fraction leaves it as it is. That is
 * under a third of the default noise, so what is kept cannot be told from a fresh bake. */
#define STALE_FRACTION 0.006F

/* Adds a round of paths to the bounce term of a block, or replays its last round. It then measures the noise.
 */
typedef struct bounce_job {
    word first_path;
    word block;
    word first_sample, sample_count; /* these lie within one round; with none, the noise is only measured */
    word texel_count, resting_count;
    word starts_mean;     /* what the film held is discarded */
    word has_next_event;  /* `sample_next_event` has begun the paths' records */
    word takes_any_guide; /* and not only the vital ones */
    word run_length;      /* of the alternating runs of samples whose difference measures the noise */
    word learnt_samples;  /* how many of the earlier samples its direction map holds */
    word sequence; /* picks the random numbers; 0 until a correction has cost the block some of its samples */
    float discount;     /* the fraction of its earlier paths that no longer count, because of that */
    word total_samples; /* that the block has after this job */
    float target_noise;
    word is_replay;
    float tolerance;       /* a replay that finds a smaller relative change leaves the block as it is */
    float noise_allowance; /* the fraction of its own noise that is first taken off that change */
    word is_near_edit;     /* it is corrected however small the change is, but not if a texel's is large */
    struct {
        word rays;
        word
            missed_group; /* 0, or a group whose irradiance cache a path lacked: the job then added nothing */
        float noise;      /* relative, as a root mean square over the block, after the filter */
        float half_noise; /* the same, from the halves of its samples alone */
        word resting_count;  /* of the texels that may rest in the next round */
        word is_unexplained; /* the paths have found far more light than the preview has */
        /* The rest is for a replay. */
        vec3 change; /* in each channel of the block's light, as a fraction of the mean of its old and new
                        light */
        word is_corrected;
        word is_unwitnessed; /* the witness held too little of the light to speak for it */
    } result;
} bounce_job;

/* The states of a group's irradiance cache. */
enum {
    CACHE_MISSING,
    CACHE_READY,
    CACHE_FADES, /* it is ready, and its light dies out before the limit of bounces */
};

/* Adds whole rounds of paths to some patches of a group's irradiance cache, and then measures its noise. */
typedef struct cache_job {
    word first_path;
    word group;
    word first_sample, sample_count;
    patch_set patches;
    struct {
        word rays;
        float noise;         /* what a texel takes from such patches, relative to their mean light */
        float unfaded;       /* the mean throughput with which these paths reached the limit of bounces */
        word is_unexplained; /* the paths have found far more light than the preview has */
    } result;
} cache_job;

/* Samples are unexplained if they hold this many times the light of the preview, which then cannot vouch for
 * them. */
#define UNEXPLAINED_FACTOR 4.0F

/* ---- Probes ---- */

/* A probe's preview casts this many fixed rays, shared among this many work-items. */
#define PROBE_LINKS 128
#define PROBE_PREVIEW_PARTS 8

typedef struct harmonics {
    vec3 coefficients[SH_COUNT];
} harmonics;

typedef struct probe_light {
    harmonics punctual; /* the direct light of suns and lamps */
    harmonics ambient;  /* all other light */
    float back_faces;   /* the fraction of directions that hit one */
} probe_light;

/* A probe is buried if more than this fraction of its directions hit a back face. */
#define BURIED_BACK_FACES 0.5F

typedef struct probe_record {
    vec3 position;
    float near_distance, far_distance;
    float least_lamp_distance; /* a punctual lamp that is nearer gives the light that it would from there */
    word sample_count, bounces, seed;
    word guide_count;
    guide_choice guides;
    probe_light first_preview; /* the preview when its samples were begun */
    probe_light mean;
    float imbalance[SH_COUNT]; /* the luminance of the even passes, less that of the odd ones */
} probe_record;

/* Adds one pass to a probe. */
typedef struct probe_job {
    word probe;
    word pass;
    word starts_mean; /* its earlier passes are discarded */
    word reads_cache;
    struct {
        word rays;
        word missed_group; /* as in a bounce_job */
        float noise;       /* relative */
    } result;
} probe_job;

/* In spacings along each axis: how far a probe looks. It lights no point beyond 1.5, and the rest lets its
 * rays find a wall that only just comes that near. */
#define PROBE_SIGHT 1.8F
#define MAP_VERTICES (PROBE_MAP_SIDE * PROBE_MAP_SIDE)

/* Finds what a probe can see. */
typedef struct visibility_job {
    word grid, index;
    vec3 position;
    vec3 steps[3]; /* to the next probe along each of the grid's axes */
    float near_distance;
    struct {
        word rays;
        probe_visibility seen;
    } result;
} visibility_job;
