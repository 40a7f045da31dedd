/* The patches and links of the radiosity solver, which gives the preview. Patch p lies in group p / LANES. */
#pragma once

#include "kernels/film/records.h"

/* Each patch casts this many fixed rays, and remembers the patch that each one hits. */
#define PATCH_LINKS 64
/* In patch sizes: how far a patch's light is spread over the texels. */
#define PATCH_SPREAD 1.5F
/* The first group belongs to no instance and stays black, so that a link to nothing needs no branch. */
#define NO_PATCH 0
/* A link leads to this patch of the first group if it has hit a lit surface, but no patch serves that point.
 */
#define LOST_PATCH 1

/* Where a patch stands. Every ray that hits a surface reads one of these, so they are kept apart from the
 * records that are often written. */
typedef struct patch_record {
    vec3 position;
    float
        clearance; /* metres: nothing stands on the surface within this distance; negative if it is unused */
    vec3 normal;
    float
        validity_radius; /* metres: its indirect light is much the same this far, at most to the clearance */
    vec3 face, albedo;
    float view_distance; /* metres: about how far away the surfaces are that it sees */
    word translucency;   /* packed; 0 if no light comes through it */
} patch_record;

enum {
    PATCH_BURIED = 1,
    PATCH_BACKSTAGE = 2,       /* it lies behind the set, such as in a hollow wall, where no player stands */
    PATCH_FIRST_NEIGHBOUR = 4, /* this and the bits above it: no wall parts the patch from that neighbour */
};

/* What a patch's links have found. */
typedef struct link_summary {
    /* These bound the rays that its light depends on, apart from the suns' shadow rays. `miss_bounds` holds
     * the rays that hit nothing, from where they leave `hit_bounds`. */
    box miss_bounds, hit_bounds;
    float miss_reach; /* metres, along any axis: no ray that hits nothing gets further within the scene's
                         arena */
    word flags;
    float openness;
    float eye_height; /* metres: the patch is connected to the points that it sees from this far up */
    /* Of each link in the mean. Those that lead to a patch make up for the lost ones; with none, it is 0. */
    float link_weight;
    word coarsest_hit_bits; /* the bits of a float: its own patch size, or the largest that a link has hit */
    word relinked_at;       /* the last edit that changed its links */
} link_summary;

/* The same bounds for a whole group. */
typedef struct group_bounds {
    box origins; /* holds the points from which its shadow rays to the suns start */
    box miss_bounds, hit_bounds;
    box miss_reach;
} group_bounds;

/* The irradiance of a patch in one style. */
typedef struct patch_light {
    vec3 lamp_light;     /* from all suns and lamps, times their factors for bounced light */
    vec3 far_lamp_light; /* the part of the lamps' direct light that lies outside their near radii */
    vec3 emitted_light;  /* from emitters and the environment */
    vec3 gathered;       /* from the patches that it links to */
    float variance;      /* of the sum of that light's channels, as the spread of its links suggests */
    vec3 guided_light; /* what comes through its guides, less what its links find there; so it may be negative
                        */
    word guide_count;  /* in its `guide_choices` */
    word has_vital_guide;    /* among those */
    word guided_lamp;        /* the slot of the lamp that gives it the most light */
    float guide_probability; /* with which a path nearby samples that lamp, in place of the light tree */
    word changed_at;         /* the last solve that changed its light */
    vec3 cached_preview;     /* its indirect light when the samples of its irradiance cache were begun */
} patch_light;

typedef struct group_record {
    word instance_flags; /* of all the instances that have patches in it */
    word is_in_use;
    word active_at[2]; /* it takes part in the sweeps of these numbers: an even one and an odd one */
    word changed_at;   /* the last solve that changed its light, or a neighbour's */
    word polled_at;    /* the last solve in which it took part because links may miss it */
} group_record;

/* This many consecutive groups make a district, so that a walk over the groups can skip the quiet parts of a
 * large scene. */
#define DISTRICT_GROUPS 64

/* The first three members hold the latest numbers that any of its groups has. */
typedef struct district_record {
    word active_at[2], changed_at, polled_at;
    word is_polled; /* a group of it may be unseen or translucent, and so take part without being activated */
} district_record;

/* A texel interpolates this many patches, as bilinear filtering would on a regular grid. */
#define BINDING_SIZE 4

/* The patches that a texel interpolates its preview from. */
typedef struct binding_record {
    word patches[BINDING_SIZE];
    word weights; /* a byte each; 0 if the texel is unbound: it sees none of them, and takes the darkest */
} binding_record;

/* Why a group of patches is dirty. */
enum {
    GROUP_MOVED = 1,     /* its instance is new or has moved */
    GROUP_NEW = 2,       /* it has no light to start the solve from */
    GROUP_REPAINTED = 4, /* its albedo has changed */
    GROUP_EMISSION = 8,  /* emitters or the environment have changed */
    GROUP_LAMPS = 16,    /* any sun or lamp may have changed */
    GROUP_GUIDES = 32,   /* a sun or the environment has changed, and with it the light through any guide */
};

/* What `smooth_patches` has found in a group. */
typedef struct group_report {
    word has_changed;
    word visible_changes[LANES / 32]; /* a bit for each patch where a texel could tell the difference */
} group_report;

typedef struct patch_placement_job {
    word group;
    word dirty; /* GROUP_ flags */
    struct {
        word rays;
    } result;
} patch_placement_job;

/* The jobs of a sweep share out all the groups between them. */
typedef struct sweep_job {
    word index; /* among the jobs of its launch */
    struct {
        word rays;
        word changed_patches; /* in the sweeps that count them */
    } result;
} sweep_job;

typedef struct binding_job {
    word block;
    word is_moved; /* every texel is bound; else only those near the edit */
    struct {
        word rays;
    } result;
} binding_job;
