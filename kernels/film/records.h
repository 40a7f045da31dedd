/* The texels of the light map, and the film in which their samples accumulate. Texel t lies in block t /
 * LANES.
 *
 * Each style has a film of its own. A block's light lies in a slot of LANES cells there, and a block has no
 * slot in a style that is too dim to matter at that place. */
#pragma once

#include "kernels/scene/records.h"

/* Where a texel of an instance is sampled, in world space. */
typedef struct texel_record {
    vec3 position;
    vec3 axes[2];      /* a step of one texel along u, and along v */
    word normal, face; /* the shading normal and the geometric one, packed */
    word clearances;   /* a byte each towards +u, +v, -u and -v: the fraction of one step that is open */
} texel_record;

/* An edge of the texel graph is the texel that it leads to, and how that texel's axes are turned. */
#define TEXEL_EDGE_TARGET 0x1fffffffU
#define TEXEL_EDGE_TURN_SHIFT 29
#define TEXEL_EDGE_MIRRORED 0x80000000U

typedef struct texel_edges {
    word towards[4]; /* +u, +v, -u and -v; NONE where there is no neighbour */
} texel_edges;

/* These are in the order of texel_state. */
enum {
    STATE_UNUSED,
    STATE_PADDING,
    STATE_BURIED,
    STATE_MOVED,
    STATE_VALID
};

/* In texels: the side of the square around a texel in which its rivals lie. */
#define RIVAL_WINDOW 5

/* Whether a texel is sampled, and how its light reaches the page. */
typedef struct texel_status {
    word state;
    word source; /* the texel whose light it shows: itself, unless it is padding or buried */
    /* A bit for each texel of the window, row by row, that lies beyond a wall from where this one is read
     * too. */
    word rivals;
    float wall_height; /* metres: the height at which it looks for walls; 0 if nothing at all is near it */
    word has_relief;   /* something low or slanted stands in its footprint, whose shade is narrower than it */
    /* For a texel on a seam, the nearest point of the seam in this chart and in the one beyond. Each is the
     * top left of the four texels around the point (NONE off a seam), and two 16-bit fractions. */
    word seam_texels[2], seam_fractions[2];
} texel_status;

/* Running means for the optional outputs. A moment is the sum of the samples' directions, each times its
 * luminance; over the luminance, it gives the dominant direction. */
typedef struct extras_record {
    vec3 direct_moment, bounce_moment;
    float openness;       /* the ambient occlusion: 1 where nothing is near */
    float witness[4];     /* those two, as the last round of paths alone has found them */
    float visibility[4];  /* by channel of the shadow mask */
    vec3 shown_direction; /* the dominant direction of the bounce term, filtered */
    float shown_openness;
    float first_openness; /* the preview's, when the samples were begun */
} extras_record;

/* The first channel of a mean has this value until it has a sample. */
#define NO_SAMPLES (-1.0F)
/* In lux: a sample that is any brighter has overflowed, and counts as 0. */
#define LARGEST_SAMPLE 1e30F

/* The size of the Bloom filter of the cubes of space in which the light has changed. */
#define CHANGED_CUBE_PLACES (1U << 18)

typedef struct film_constants {
    word has_extras; /* it keeps the optional outputs, which only the static style does */
    /* In lux. Noise is measured against a place's own light plus a floor, which is `noise_floor` in a cranny
     * and may fall to `least_noise_floor` in a dim room. A change is measured against the light plus
     * `negligible_light`. */
    float noise_floor, least_noise_floor, negligible_light;
    float change_cube; /* metres: the side of those cubes */
    word change_stamp; /* from 1 to 255: what marks one */
} film_constants;

typedef struct texel_placement_job {
    word block;
    word is_moved; /* its instance is new or has moved, so every texel is placed; else only those near the
                      edit */
    word is_new;   /* its texels have never been bound to patches */
    struct {
        word rays;
        word is_near_edit; /* a texel that did not move lies within TEXEL_REACH of the edit */
        word displacement; /* a checksum, which is 0 if all such texels are sampled just as they were */
        /* A bit for each texel that must look for a way out, and for each of those that is inside a solid. */
        word concealed[LANES / 32], enclosed[LANES / 32];
    } result;
} texel_placement_job;
