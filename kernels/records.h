/* The records that host and kernels share. Members are all four bytes wide, so both lay them out alike.
 *
 * A shape is a mesh at one scale, in metres around its own middle; an instance places it. World space has its
 * origin moved near the scene, to keep the precision of a float. */
#pragma once

#ifdef __OPENCL_VERSION__
typedef struct vec2 {
    float x, y;
} vec2;
typedef struct vec3 {
    float x, y, z;
} vec3;
typedef float4 vec4;
typedef struct box {
    vec3 low, high;
} box;
typedef struct affine {
    vec3 column[3];
    vec3 translation;
} affine;
typedef uint word;
#else
#include "base/maths.h"
#include "runtime/probe_formulas.h"

#include <stdint.h>

typedef struct vec4 {
    float x, y, z, w;
} vec4;
typedef uint32_t word;
#endif

#define NONE 0xffffffffU
#define FAR_AWAY 1e18F

/* A work-group, the texels of a block and the patches of a group are all this many. */
#define LANES 64
#define BLOCK_SIDE 8

/* ---- Geometry ---- */

#define BVH_WIDTH 8
#define BVH_LEAF_SIZE 4
#define BVH_SHAPE_DEPTH 14
#define BVH_TOP_DEPTH 8
/* A child is a node unless it has one of these bits. */
#define BVH_LEAF 0x80000000U
#define BVH_PORTAL 0x40000000U
#define BVH_INDEX 0x3fffffffU
/* Triangles are met this share of their size beyond their edges, which seals the joints between objects. */
#define TRIANGLE_SLACK 4e-6F

typedef struct bvh_node {
    float bounds[6][BVH_WIDTH]; /* low x, high x, low y and so on; inside out for an unused child */
    word children[BVH_WIDTH];
    word unused[BVH_WIDTH];
} bvh_node;

typedef struct bvh_leaf {
    float corners[3][3][BVH_LEAF_SIZE]; /* by corner, axis and triangle; the last fills unused lanes */
    word triangles[BVH_LEAF_SIZE];      /* within the shape */
} bvh_leaf;

enum {
    PORTAL_TURNED = 1, /* the instance's placement is more than a shift */
    PORTAL_LOWER_DETAIL = 2,
};

/* Where the tree over the instances leads into a shape's tree, or into a part of it. */
typedef struct portal_record {
    float shift[3]; /* from the world to the shape */
    word root, instance, flags;
    word unused[2];
} portal_record;

typedef struct triangle_record {
    vec3 face, normals[3];
    word slot;                                  /* of the instance's materials */
    word is_solid;                              /* part of a closed surface that is wound outwards */
    word first_block, blocks_wide, blocks_high; /* its piece, among the shape's blocks */
    vec2 uvs[3];                                /* in that piece's texels */
    vec3 corners[3];
} triangle_record;

/* What only textured and vertex-coloured meshes have, by triangle. */
typedef struct paint_record {
    vec2 uvs[2][3];
    float colors[3][4];
} paint_record;

enum {
    INSTANCE_SEE_THROUGH = 1, /* some material of it is */
    INSTANCE_TWO_SIDED = 2,   /* it has patches on its back too */
};

typedef struct instance_record {
    affine to_local;
    word flags;
    word stands_for; /* the instance that this is a lower detail of, or NONE */
    word first_triangle;
    affine to_world;
    word first_paint;   /* or NONE */
    word first_slot;    /* of `slots`, which name materials */
    word first_emitter; /* of `emitter_lanes`, by triangle; or NONE */
    float epsilon;      /* how far off its surface a ray must start */
    word first_seat, first_block;
    word first_site, first_patch;
    word site_count; /* the patches of its back follow those of its front at this distance */
    word seed;
    float texel_size, patch_size; /* metres */
} instance_record;

/* ---- Materials ---- */

enum {
    TEXTURE_FLOATS = 1,
    TEXTURE_SECOND_UVS = 2,
    TEXTURE_DATA = 4, /* its bytes are linear */
};

/* In the order of texture_wrap. */
enum {
    EDGE_REPEAT,
    EDGE_CLAMP,
    EDGE_MIRROR
};

/* `pixels` starts with the linear value of each sRGB byte. */
#define SRGB_TABLE_SIZE 256

typedef struct texture_record {
    word first_pixel; /* 0: no texture */
    word width, height, flags;
    word edges[2];
    vec3 transform[2]; /* u and v from (u, v, 1) */
} texture_record;

enum {
    MATERIAL_DOUBLE_SIDED = 1,
    MATERIAL_MASKED = 2,
    MATERIAL_BLENDED = 4,
    MATERIAL_SEE_THROUGH = 8, /* masked, blended or transmitting */
    MATERIAL_EMITS = 16,
};

typedef struct material_record {
    word flags, style; /* of its emission */
    vec3 albedo, emission;
    float alpha, alpha_cutoff, transmission;
    texture_record albedo_texture, emission_texture, transmission_texture;
} material_record;

/* ---- Lights ---- */

enum {
    BEAM_SUN,
    BEAM_POINT,
    BEAM_SPOT,
    BEAM_PROFILE,
    BEAM_PROJECTOR,
    BEAM_RECTANGLE,
    BEAM_DISC
};

enum {
    LIGHT_IS_DIRECT = 1, /* its direct light is baked */
    LIGHT_HAS_SHADOWS = 2,
    LIGHT_IS_SOFT = 4, /* one sample does not give its light exactly */
};

/* A lamp's near share fades from 1 to 0 between this part of its near radius and the whole. */
#define NEAR_FADE_START 0.7F

typedef struct light_record {
    affine frame;
    float near_radius; /* inside it, its direct light is summed exactly; outside, sampled with the bounce */
    float range;
    word beam, flags;
    vec3 intensity;
    float indirect;
    float radius; /* of the bulb; for a sun, the tangent of half its angle */
    float cos_inner, cos_outer;
    float cone;  /* no light leaves at a cosine to its axis below this */
    vec2 extent; /* half the size of an area light, or of a map's frame at a depth of 1 */
    float fade;  /* of a projector's edge */
    word first_candela, rows, columns;
    word channel; /* of the shadow mask, or NONE */
    word seed, slot;
    texture_record map;
} light_record;

/* Eight lights of `lights`, for a patch to draw lots on at once. */
typedef struct light_row {
    float position[3][BVH_WIDTH];
    float near_radius[BVH_WIDTH]; /* 0 past the last light */
    word seed[BVH_WIDTH];
} light_row;

#define LIGHT_TREE_DEPTH 16

/* Eight clusters of lamps or of emitting triangles, each within a sphere. */
typedef struct light_node {
    float centre[3][BVH_WIDTH];
    float radius[BVH_WIDTH];
    float power[BVH_WIDTH];
    float reach[BVH_WIDTH];       /* no light goes further from the centre */
    float near_radius[BVH_WIDTH]; /* the least in the cluster */
    float near_reach[BVH_WIDTH];  /* no point further from the centre is near a lamp of it */
    float axis[3][BVH_WIDTH];
    float cone[BVH_WIDTH];    /* no light leaves at a cosine to the axis below this */
    word children[BVH_WIDTH]; /* a node, or BVH_LEAF and a light or emitter */
    word parent_lane;         /* BVH_WIDTH * node + lane; NONE at the root */
    word unused[BVH_WIDTH - 1];
} light_node;

typedef struct emitter_record {
    word instance, triangle;
} emitter_record;

typedef struct sky_record {
    vec3 color;       /* multiplies the image, if there is one */
    word first_pixel; /* 0: no image */
    word width, height, flags;
    float turn;     /* its rotation, as a share of a full turn */
    float integral; /* of the image's luminance over the sphere */
} sky_record;

/* ---- Texels ---- */

#define SEAT_OUTSIDE 0x80000000U

/* Where a texel of a shape lies on it. */
typedef struct seat_record {
    word triangle; /* or NONE */
    float u, v;
    /* Its site, and SEAT_OUTSIDE if the triangle does not hold its centre. Without a triangle, the texel of
     * the shape that pads it, or NONE. */
    word site;
} seat_record;

/* Each square of 2 x 2 seats has a word in `quads`, which is small enough to stay in a processor's cache: a
 * site that serves them all, NONE if none is seated, or this if they lie apart. */
#define QUAD_SEATS 4
#define QUAD_MIXED 0xfffffffeU

static inline word seat_quad(word seat)
{
    return seat / (2 * BLOCK_SIDE) * (BLOCK_SIDE / 2) + seat % BLOCK_SIDE / 2;
}

typedef struct block_record {
    word instance;
    word x, y, blocks_wide, blocks_high; /* in its piece */
} block_record;

/* In the order of texel_state. */
enum {
    STATE_UNUSED,
    STATE_PADDING,
    STATE_BURIED,
    STATE_MOVED,
    STATE_VALID
};

/* A block's light in one style lies in a sheet of LANES cells. A block where a style is too dim to matter has
 * none. */

/* Where a texel of an instance is sampled. */
typedef struct texel_record {
    vec3 position;
    vec3 axes[2];      /* a step of one texel along u and along v */
    word normal, face; /* packed */
    word clearances;   /* a byte each towards +u, +v, -u and -v: the open share of one step */
} texel_record;

/* A step in the graph of texels is the texel that it leads to, and how that one's axes are turned. */
#define STEP_TEXEL 0x1fffffffU
#define STEP_TURN_SHIFT 29
#define STEP_MIRRORED 0x80000000U

typedef struct steps_record {
    word towards[4]; /* +u, +v, -u and -v; or NONE */
} steps_record;

/* How a texel reaches the page. */
typedef struct finish_record {
    word state;
    word source; /* the texel whose light it shows: itself, unless it is padding or buried */
    /* On a seam, the point of it that is nearest, in this chart and in the one beyond: the top left of the
     * four texels around it (NONE off a seam), and two 16-bit fractions. */
    word seam_texels[2], seam_fractions[2];
} finish_record;

#define BINDING_SIZE 4

/* The patches that a texel takes its preview from. */
typedef struct binding_record {
    word patches[BINDING_SIZE];
    word weights; /* a byte each; 0 if it sees none of them, and takes the darkest */
} binding_record;

/* Running means for the optional outputs. */
typedef struct extras_record {
    vec3 direct_flow; /* direction times luminance */
    vec3 bounce_flow;
    float openness;
    float visibility[4];
    vec3 shown_direction; /* of the bounce, filtered */
    float shown_openness, coarse_openness;
} extras_record;

/* In the first channel of a mean. */
#define NO_SAMPLES (-1.0F)
/* A sample that is any brighter counts as 0. */
#define LARGEST_SAMPLE 1e30F

/* A texel's samples as they are saved, in rows of four floats. The last three are for the optional outputs.
 */
enum {
    SAVED_DIRECT,
    SAVED_BOUNCE,
    SAVED_DIRECT_FLOW,
    SAVED_BOUNCE_FLOW, /* and the openness */
    SAVED_VISIBILITY,
    SAVED_ROWS
};
#define SAVED_FLOATS(has_extras) (4 * ((has_extras) ? SAVED_ROWS : SAVED_DIRECT_FLOW))

/* ---- Patches ---- */

#define PATCH_LINKS 64
#define SITE_SEATS 4
#define SITE_NEIGHBOURS 12
/* In patch sizes: how far a patch's light is spread over texels. */
#define PATCH_SPREAD 1.5F
/* The first group belongs to no instance and stays black, so a link to nothing needs no branch. */
#define NO_PATCH 0

/* Where a patch lies on a shape. */
typedef struct site_record {
    word seats[SITE_SEATS];           /* the first is its middle; NONE there if the site is unused */
    word neighbours[SITE_NEIGHBOURS]; /* sites, nearest first; then NONE */
} site_record;

/* Where a patch stands. Every ray that lands reads one of these, so they are apart from what is often
 * written. */
typedef struct patch_record {
    vec3 position;
    float clearance; /* nothing stands on the surface within this distance; negative if the patch is unused */
    vec3 normal;
    float calm; /* its bounced light is much the same within this distance, which is at most the clearance */
    vec3 face, albedo;
    word unused[2];
} patch_record;

enum {
    PATCH_BURIED = 1,
    PATCH_FIRST_NEIGHBOUR = 2, /* a bit for each neighbour that it is connected to */
};

/* What a patch sees. */
typedef struct outlook_record {
    /* These hold the rays that its light depends on, the suns' apart: those that meet nothing, and the rest.
     * The first begins where its rays leave the second. */
    box far_reach, reach;
    word flags;
    float openness;
    word relinked_at; /* the last edit that changed its links */
} outlook_record;

/* The irradiance of a patch in one style. */
typedef struct patch_light {
    vec3 lamp_light;     /* of all punctual lights, as it is to bounce */
    vec3 far_lamp_light; /* the part of their direct light that texels do not sum exactly */
    vec3 glow;           /* from emitters and the sky */
    vec3 gathered;       /* from the patches that it links to */
    word favourite;      /* the slot of the lamp that gives it most */
    float preference;    /* the chance with which paths nearby take that lamp */
    word stirred_at;
    vec3 cached_preview; /* when the samples of its cache were begun */
} patch_light;

typedef struct group_record {
    word instance;
    word is_in_use;
    word awake_at[2]; /* it takes part in the sweeps of these numbers, an even and an odd one */
    word stirred_at;  /* the last solve that changed its light, or a neighbour's */
} group_record;

/* What a group's patches see, all together. */
typedef struct vista_record {
    box stands; /* holds the points that look at the suns */
    box far_reach, reach;
} vista_record;

/* ---- Probes ---- */

#define PROBE_LINKS 128

typedef struct harmonics {
    vec3 coefficients[SH_COUNT];
} harmonics;

typedef struct probe_light {
    harmonics punctual, ambient;
    float backs; /* the share of directions that meet a back face */
} probe_light;

typedef struct probe_record {
    vec3 position;
    float near_distance, far_distance;
    word sample_count, bounces, seed;
    probe_light coarse; /* the preview when its samples were dropped */
    probe_light mean;
    float imbalance[SH_COUNT]; /* luminance of the even passes less that of the odd ones */
} probe_record;

typedef struct grid_record {
    probe_lattice lattice;
    word first_probe;
} grid_record;

/* ---- The whole ---- */

typedef struct frame_record {
    word style;       /* only its sources shine */
    word edit;        /* counts the versions */
    word adds_totals; /* the preview is added up over the styles */
    word root;        /* of the tree over the instances */
    float extent;     /* no coordinate of any instance is larger */
    /* `lights` holds the suns, then the lamps, then the suspects: lights as they were before the last edit
     * and as they are after it. */
    word sun_count, light_count, suspect_count;
    word audited_count; /* of the lights that `audited` lists: suspects, and those near a change */
    word slot_count; /* of `lamp_indices`, which gives the place in `lights` of the lamp in each slot, or NONE
                      */
    word has_far_lamps, has_emitters;
    sky_record sky;
    word change_count; /* boxes that hold what the last edit changed */
    word bounces, seed, denoise, has_extras, has_cache, grid_count;
    float albedo_boost, ao_distance;
    float blend;    /* the weight of a new sample in a running average; 0 for a plain mean */
    float darkness; /* noise and change are measured against at least this irradiance */
} frame_record;

enum {
    JOB_WHOLE = 1, /* new or moved: nothing of it is kept */
    JOB_CENTRED = 2,
    JOB_PAINT = 4,
    JOB_GLOW = 8,
    JOB_LAMPS = 16,
    JOB_DIRECT = 32,
    JOB_DROP = 64,
    JOB_LENIENT = 128, /* it has no samples that could go stale */
    JOB_BOUNCE = 256,
    JOB_GLANCE = 512, /* it will be reviewed again, so a few texels can tell that it has not changed */
};

/* Keeps the two counts that review_blocks reports apart. */
#define BLIND_TEXEL (2 * LANES)

/* What smooth_patches reports. */
enum {
    GROUP_STIRRED = 1,
    GROUP_SHOWS_CHANGE = 2, /* a texel could tell the difference */
};

/* One block, group or probe for a kernel to work on, and what the kernel has to say about it. */
typedef struct job_record {
    word id, flags;
    word first, count; /* samples */
    word rays, found;
    float value;
    word peak; /* the bits of a float: the most light of any texel and channel */
} job_record;

/* In texels: what an edit comes this close to is surveyed again, and loses its samples. */
#define TOUCH_DISTANCE 8.0F

#define TILE_BLOCKS 4 /* a side */
/* Tiles are encoded in the layout of a bake_tile, which starts with a header. */
#define TILE_HEADER_WORDS 5
#define TILE_WORDS (TILE_HEADER_WORDS + 2 * TILE_BLOCKS * TILE_BLOCKS * LANES)
#define LARGEST_HALF 65504.0F

/* In the order of the layers from LAYER_DIRECTIONAL on, after the light itself. */
enum {
    CONTENT_LIGHT,
    CONTENT_DIRECTION,
    CONTENT_OPENNESS,
    CONTENT_VISIBILITY
};

typedef struct tile_order {
    word blocks[TILE_BLOCKS * TILE_BLOCKS]; /* or NONE */
    word content;
    word header[TILE_HEADER_WORDS - 1]; /* the rest of it is the scale */
    float scale;
} tile_order;

#define RAYS_A_JOB (8 * LANES)

/* A ray for `trace_rays`, and its answer. */
typedef struct ray_record {
    vec3 origin, direction;
    float distance;
    word any; /* stop at the first hit found */
    word instance, triangle;
} ray_record;

/* Samples are drawn in rounds, each stratified by itself, and a block may stop only after a whole round. */
#define FIRST_ROUND 16U
#define LARGEST_ROUND 256U

static inline word round_size(word samples_before)
{
    word size = FIRST_ROUND;
    while (size < LARGEST_ROUND && 4 * size <= samples_before)
        size *= 2;
    return size;
}

/* Of the round that a sample lies in. */
static inline word round_start(word sample)
{
    return sample - sample % round_size(sample);
}
