/* The scene as the kernels read it: geometry, materials and lights. Only the host writes these records.
 *
 * A shape is a mesh at one scale, in metres around its own centre, and an instance places a shape. The origin
 * of world space is moved near the scene, to keep the precision of a float. */
#pragma once

#include "kernels/dispatch/records.h"

/* ---- Geometry ---- */

/* A node has eight children and a leaf four triangles, so that a processor tests each with one vector. */
#define BVH_WIDTH 8
#define BVH_LEAF_SIZE 4
/* The greatest depths of a shape's BVH and of the top-level BVH, which size the traversal stack. */
#define BVH_SHAPE_DEPTH 14
#define BVH_TOP_DEPTH 8
/* A child is an inner node unless it has one of the first two bits. */
#define BVH_LEAF 0x80000000U
#define BVH_INSTANCE 0x40000000U
#define BVH_INDEX 0x3fffffffU
/* A ray hits a triangle up to this fraction of its size beyond its edges, which seals the joints between
 * objects. */
#define TRIANGLE_SLACK 4e-6F

typedef struct bvh_node {
    float bounds[6][BVH_WIDTH]; /* low x, high x, low y and so on; inside out for an unused child */
    word children[BVH_WIDTH];
    word unused[BVH_WIDTH];
} bvh_node;

typedef struct bvh_leaf {
    float corners[3][3]
                 [BVH_LEAF_SIZE];  /* by corner, axis and triangle; the last triangle fills unused lanes */
    word triangles[BVH_LEAF_SIZE]; /* counted within the shape */
} bvh_leaf;

enum {
    BVH_INSTANCE_TRANSFORMED = 1, /* its placement is more than a translation */
    BVH_INSTANCE_LOWER_DETAIL = 2,
};

/* A leaf of the top-level BVH. It leads into a shape's BVH, or into one subtree of it. */
typedef struct bvh_instance {
    float translation[3]; /* from world space to the shape's */
    word root, instance, flags;
    word unused[2];
} bvh_instance;

typedef struct triangle_record {
    vec3 face, normals[3]; /* the geometric normal, and those of the vertices */
    word slot;             /* which of the instance's materials it has */
    word is_solid;         /* it is part of a closed surface that is wound outwards */
    word is_card;          /* its normals lie in its plane, as those of foliage often do */
    word twin;             /* the triangle that is its other side, or NONE */
    word first_block, blocks_wide, blocks_high; /* its piece of the atlas, among the shape's blocks */
    vec2 uvs[3];                                /* in that piece's texels */
    float texel_size;                           /* metres */
    vec3 corners[3];
} triangle_record;

/* The vertex attributes of one triangle. Only textured and vertex-coloured meshes have them. */
typedef struct attribute_record {
    vec2 uvs[2][3];
    float colors[3][4];
} attribute_record;

enum {
    INSTANCE_SEE_THROUGH = 1, /* at least one of its materials lets light through */
    INSTANCE_TWO_SIDED = 2,   /* it has a second set of patches, for the backs that have no twin */
    INSTANCE_TRANSLUCENT = 4, /* at least one of its materials is */
    INSTANCE_HAS_CARDS = 8,
    INSTANCE_UNSEEN = 16, /* other objects' rays pass through it */
};

typedef struct instance_record {
    affine to_local;
    word flags;
    word lod_of; /* the instance that this is a lower detail of, or NONE */
    word first_triangle;
    affine to_world;
    word first_attribute; /* NONE if it has no vertex attributes */
    word first_slot;      /* in `material_slots` */
    word first_emitter; /* in `emitter_lanes`, which has an entry for each triangle; NONE if it emits nothing
                         */
    float epsilon;      /* metres: how far off its surface a ray must start */
    word first_sample_point;
    word first_block; /* NONE if it has no light map */
    word block_count; /* its shape's later blocks are of materials that are not lightmapped */
    word first_mesh_patch, first_patch;
    word mesh_patch_count; /* the patches of its back follow those of its front at this distance */
    word seed;
    float patch_size, texel_size; /* metres, at its density */
} instance_record;

/* ---- Where a shape's texels and patches lie ---- */

#define SAMPLE_POINT_OUTSIDE 0x80000000U

/* The point of a shape at which one of its texels is sampled. */
typedef struct sample_point_record {
    word triangle; /* NONE if no triangle covers the texel */
    float u, v;    /* barycentric */
    union {
        /* With a triangle: its mesh patch, plus SAMPLE_POINT_OUTSIDE if the texel's centre lies off the
         * chart. */
        word mesh_patch;
        /* Without one: the texel of the shape that pads this one, or NONE. */
        word padded_from;
    };
} sample_point_record;

/* `patch_map` has one word for each square of 2 x 2 texels, which makes it small enough to stay in a
 * processor's cache. The word is a mesh patch that serves all four, NONE if no triangle covers any of them,
 * or PATCH_MAP_MIXED if they lie apart on the surface. */
#define PATCH_MAP_TEXELS 4
#define PATCH_MAP_MIXED 0xfffffffeU

static inline word patch_map_index(word sample_point)
{
    return sample_point / (2 * BLOCK_SIDE) * (BLOCK_SIDE / 2) + sample_point % BLOCK_SIDE / 2;
}

/* A patch with no footprint takes its albedo from this many of its sample points. */
#define PATCH_SAMPLE_POINTS 4
#define PATCH_NEIGHBOURS 14

/* Where a radiosity patch lies on a shape. All instances of the shape share it. */
typedef struct mesh_patch_record {
    word sample_points[PATCH_SAMPLE_POINTS]; /* the first is its centre, or NONE if the patch is unused */
    word neighbours[PATCH_NEIGHBOURS];       /* mesh patches, the nearest first, and then NONE */
    /* The points in `footprints` that its albedo is the mean of. There are none if the mesh can have only one
     * colour. */
    word first_footprint_point, footprint_point_count;
} mesh_patch_record;

/* `patch_owners` has each patch's instance, plus this if the patch is on a back that has no twin. A patch
 * that is unused has some instance of its group, and lies outside that one's patches. */
#define PATCH_ON_BACK 0x80000000U

/* A footprint point's barycentric coordinates are whole numbers, of which this many make 1. */
#define FOOTPRINT_STEPS 0x10000U

/* One of many points that are spread evenly over the surface that a patch stands for. */
typedef struct footprint_point {
    word triangle;
    word place; /* u + FOOTPRINT_STEPS * v */
} footprint_point;

typedef struct block_record {
    word instance;
    word x, y, blocks_wide, blocks_high; /* its place in its piece of the atlas, and that piece's size */
    float texel_size;                    /* metres: the largest of its texels' */
} block_record;

/* In texels: how far away geometry can change where a texel is sampled, which texels are its neighbours, or
 * which patches it reads. */
#define TEXEL_REACH 8.0F

/* ---- Materials ---- */

enum {
    TEXTURE_FLOATS = 1,
    TEXTURE_SECOND_UVS = 2,
    TEXTURE_DATA = 4, /* its bytes are linear, and not sRGB */
};

/* These are in the order of texture_wrap. */
enum {
    EDGE_REPEAT,
    EDGE_CLAMP,
    EDGE_MIRROR
};

/* `pixels` starts with a table of the linear value of each sRGB byte. */
#define SRGB_TABLE_SIZE 256

typedef struct texture_record {
    word first_pixel; /* 0 if there is no texture */
    word width, height, flags;
    word edges[2];
    vec3 transform[2]; /* the rows that give u and v from (u, v, 1) */
} texture_record;

enum {
    MATERIAL_DOUBLE_SIDED = 1,
    MATERIAL_MASKED = 2,
    MATERIAL_BLENDED = 4,
    MATERIAL_SEE_THROUGH = 8, /* it is masked, blended or transmitting */
    MATERIAL_EMITS = 16,
    MATERIAL_TRANSLUCENT = 32,
};

typedef struct material_record {
    word flags;
    word style; /* the style of its emission */
    vec3 albedo, emission;
    float alpha, alpha_cutoff, transmission;
    texture_record albedo_texture, emission_texture, transmission_texture;
    float translucency;
    vec3 translucency_color;
    texture_record translucency_texture, translucency_color_texture;
} material_record;

/* ---- Lights ---- */

/* A lamp is any light but a sun. The area lights come last. */
enum {
    LIGHT_KIND_SUN,
    LIGHT_KIND_POINT,
    LIGHT_KIND_SPOT,
    LIGHT_KIND_PROFILE,
    LIGHT_KIND_PROJECTOR,
    LIGHT_KIND_RECTANGLE,
    LIGHT_KIND_DISC
};

enum {
    LIGHT_IS_DIRECT = 1, /* its direct light is baked */
    LIGHT_HAS_SHADOWS = 2,
    LIGHT_IS_SOFT = 4, /* one sample does not give its light exactly */
};

/* The share of a lamp that counts as near fades from 1 to 0 between this fraction of its near radius and the
 * whole radius. */
#define NEAR_FADE_START 0.7F

typedef struct light_record {
    affine frame; /* it shines along its frame's -Z */
    /* In metres. Inside this radius, every texel samples its direct light. Outside, the lamp is one of many
     * that the bounce term picks from at random. */
    float near_radius;
    float range;
    word kind, flags;
    vec3 intensity;
    float strength; /* its most candela; for a sun, its lux */
    float indirect;
    float radius; /* of the bulb, in metres; for a sun, the tangent of half its angular diameter */
    /* A spot's cone as 1 - cosine, which keeps its precision in a narrow beam, and how much of that fades. */
    float outer_versine, penumbra;
    float cone;  /* no light leaves at a cosine to its axis below this */
    vec2 extent; /* half the size of an area light, or of a map's frame at a depth of 1 */
    float fade;  /* the width of a projector's soft edge */
    word first_candela, rows, columns;
    word channel; /* its channel of the shadow mask, or NONE */
    word seed, slot;
    texture_record map;
} light_record;

/* Eight lights as vectors, so that a patch can run its light selection on all of them at once. */
typedef struct light_row {
    float position[3][BVH_WIDTH];
    float near_radius[BVH_WIDTH]; /* 0 past the last light */
    word seed[BVH_WIDTH];
} light_row;

/* The greatest depth of a light tree, which sizes the stack of a search through it. */
#define LIGHT_TREE_DEPTH 16

/* A node of a light tree: eight clusters of lamps or of emitting triangles, each bounded by a sphere. */
typedef struct light_node {
    float centre[3][BVH_WIDTH];
    float radius[BVH_WIDTH];
    float power[BVH_WIDTH];
    float reach[BVH_WIDTH];       /* no light goes further than this from the centre */
    float near_radius[BVH_WIDTH]; /* the smallest in the cluster */
    float near_reach[BVH_WIDTH];  /* no point further than this from the centre is near one of its lamps */
    float axis[3][BVH_WIDTH];
    float cone[BVH_WIDTH];    /* no light leaves at a cosine to the axis below this */
    word children[BVH_WIDTH]; /* a node, or BVH_LEAF plus the index of a light or an emitter */
    word parent_lane;         /* BVH_WIDTH * node + lane, or NONE at the root */
    word unused[BVH_WIDTH - 1];
} light_node;

typedef struct emitter_record {
    word instance, triangle;
    word root; /* of its tree in `emission_nodes`, or NONE if it is sampled uniformly */
} emitter_record;

/* The midpoints of a triangle's edges cut it into four cells: one at each corner, and then the middle one. */
#define CELL_CHILDREN 4
#define MIDDLE_CELL 3

/* A node of the quadtree that gives a textured emitter's triangle a piecewise-constant distribution. */
typedef struct emission_node {
    float probabilities[CELL_CHILDREN]; /* of each cell, once this node is reached */
    word children[CELL_CHILDREN]; /* the distance to the cell's own node, or 0 if it is not cut further */
} emission_node;

/* A cell of that tree. Barycentric weights w in the cell are `offset + scale * w` in the whole triangle. */
typedef struct triangle_cell {
    float offset[3];
    float scale; /* negative if the cell is upside down */
} triangle_cell;

static inline triangle_cell triangle_cell_child(triangle_cell cell, word child)
{
    cell.scale /= 2;
    for (word corner = 0; corner < 3; corner++)
        cell.offset[corner] += child == corner || child == MIDDLE_CELL ? cell.scale : 0;
    cell.scale = child == MIDDLE_CELL ? -cell.scale : cell.scale;
    return cell;
}

typedef struct environment_record {
    vec3 color;       /* its radiance, which multiplies the image if there is one */
    word first_pixel; /* 0 if there is no image */
    word width, height, flags;
    float turn;     /* its rotation, as a fraction of a full turn */
    float integral; /* of the image's luminance over the sphere */
} environment_record;

/* ---- Constants ---- */

/* What holds for the whole scene, in every style. */
typedef struct scene_constants {
    word root;           /* of the top-level BVH */
    float extent;        /* metres: no coordinate of any instance is larger */
    word edit;           /* the number of this version on the device */
    word edit_box_count; /* of `edit_boxes`, which hold all the geometry that came or went with it */
    /* The box of the scene as it was first built. The links that miss are bounded more tightly within it, so
     * it cannot grow while any patch lasts. */
    box arena;
    word edit_leaves_arena;
    word bounces, seed, denoises, uses_cache;
    float albedo_boost, ao_distance;
    float average_weight; /* the weight of a new sample in a running average; 0 for a plain mean */
} scene_constants;

/* The light sources of one style. Only these shine in its layer. */
typedef struct source_constants {
    word style;
    /* `lights` holds the suns and then the lamps, `light_count` in all. The lights that the last edit changed
     * follow, both as they were and as they are. */
    word sun_count, light_count, edited_light_count;
    word slot_count; /* of `lamp_indices`, which gives the index in `lights` of each slot's lamp, or NONE */
    word has_far_lamps, has_emitters;
    environment_record environment; /* black, except in the static style */
} source_constants;

/* ---- Jobs ---- */

/* Each lane of a job traces eight rays, which hides the cost of starting it. */
#define RAYS_PER_JOB (8 * LANES)

/* A ray for `trace_rays`, and its answer. */
typedef struct ray_record {
    vec3 origin, direction;
    float distance; /* the ray's length, which a hit shortens */
    word any;       /* it stops at the first hit that is found */
    word instance, triangle;
} ray_record;

typedef struct ray_job {
    word first_ray;
    struct {
        word rays;
    } result;
} ray_job;

/* A confinement job sends at most this many rays from its light. */
#define CONFINEMENT_RAYS 256U

/* Tests whether a light is shut in. */
typedef struct confinement_job {
    word light; /* in `lights` */
    /* The rest is for a sun: which of its rays to trace, the instance to suspect, and a sphere around that.
     */
    word round, dome;
    vec3 centre;
    float radius;
    struct {
        word rays;
        word shell;  /* the instance that stops the light, or NONE */
        box reached; /* for a lamp, this holds all the rays of the test */
    } result;
} confinement_job;
