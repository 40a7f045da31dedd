/* What a scene is made of. Items are immutable once they are in a scene, and shared between its versions, so
 * two versions differ exactly where their pointers do. Items name each other by id. */
#pragma once

#include "base/blob.h"
#include "base/maths.h"

typedef enum scene_kind {
    SCENE_IMAGE,
    SCENE_MATERIAL,
    SCENE_MESH,
    SCENE_OBJECT,
    SCENE_LIGHT,
    SCENE_GRID,
    /* A scene always has exactly one of each of these, in slot 0, with the id "". */
    SCENE_ENVIRONMENT,
    SCENE_SETTINGS,
    SCENE_SOURCE,
    SCENE_KIND_COUNT,
} scene_kind;

/* The first member of every item. */
typedef struct scene_item {
    atomic_int references;
    scene_kind kind;
    char *id;
} scene_item;

typedef enum image_format {
    IMAGE_SRGB8,  /* 4 bytes a pixel: sRGB colour and linear alpha */
    IMAGE_LINEAR, /* 3 floats a pixel */
} image_format;

typedef struct scene_image {
    scene_item item;
    uint32_t width, height;
    image_format format;
    blob *pixels; /* first row on top */
} scene_image;

typedef enum texture_wrap {
    WRAP_REPEAT,
    WRAP_CLAMP,
    WRAP_MIRROR,
} texture_wrap;

typedef struct scene_texture {
    char *image; /* NULL: no texture */
    uint32_t uv_set;
    vec2 offset, scale; /* with `rotation`, as in KHR_texture_transform */
    float rotation;
    texture_wrap wrap_s, wrap_t;
} scene_texture;

typedef enum alpha_mode {
    ALPHA_OPAQUE,
    ALPHA_MASK,
    ALPHA_BLEND,
} alpha_mode;

#define DEFAULT_ALBEDO 0.6F

typedef struct scene_material {
    scene_item item;
    vec3 albedo;
    vec3 emission; /* radiance */
    scene_texture albedo_texture, emission_texture;
    scene_texture transmission_texture; /* its red channel, read as linear, multiplies `transmission` */
    alpha_mode alpha_mode;
    float alpha, alpha_cutoff;
    float transmission;
    /* The share of the diffuse light that leaves from the other side, as in
     * KHR_materials_diffuse_transmission. The alpha of its texture multiplies it. */
    float translucency;
    vec3 translucency_color;
    scene_texture translucency_texture, translucency_color_texture;
    bool double_sided;
    char *style; /* NULL: static */
    float density_scale;
    bool lightmapped;
} scene_material;

/* A run of a mesh's indices that takes the object's material number `slot`. */
typedef struct mesh_part {
    uint32_t start, count; /* in indices; multiples of 3 */
    uint32_t slot;
} mesh_part;

typedef struct scene_mesh {
    scene_item item;
    blob *positions; /* vec3 */
    blob *indices;   /* uint32_t; NULL: the vertices in order */
    blob *normals;   /* vec3; NULL, or zero at a vertex: flat shading */
    blob *uv0, *uv1; /* vec2, or NULL */
    blob *colors;    /* 4 floats, or NULL */
    blob *parts;     /* mesh_part, in order and disjoint, or NULL; triangles in no part take slot 0 */

    /* Derived when the mesh enters a scene. */
    uint32_t vertex_count, triangle_count;
    box bounds;
    content_hash hash; /* of all the arrays */
} scene_mesh;

typedef struct id_list {
    char **ids; /* an entry may be NULL */
    uint32_t count;
} id_list;

/* In a name, it comes before the number of a level of detail. */
#define LOD_MARK "_LOD"

typedef struct scene_object {
    scene_item item;
    char *mesh;
    char *material;    /* for slots that `materials` leaves open; NULL: the default material */
    id_list materials; /* by slot */
    vec3 translation, scale;
    quaternion rotation;
    bool has_matrix;  /* `transform` was given, and rotation and scale are unused */
    affine transform; /* to world space; always valid in a scene, though it may flatten space */
    float density_scale;
    bool lightmapped, casts;
    char *group, *lod_of; /* or NULL */
} scene_object;

typedef enum light_type {
    LIGHT_SUN,
    LIGHT_POINT,
    LIGHT_SPOT,
    LIGHT_IES,
    LIGHT_PROJECTOR,
    LIGHT_AREA,
} light_type;

typedef enum light_mode {
    LIGHT_BAKED,
    LIGHT_INDIRECT,
    LIGHT_OFF,
} light_mode;

typedef enum light_shape {
    LIGHT_RECTANGLE,
    LIGHT_DISC,
} light_shape;

/* Candela on an even grid: `rows` angles from the axis (0 to pi inclusive) by `columns` angles around it
 * (from local +X towards +Y, 0 to 2 pi exclusive), row by row. */
typedef struct light_profile {
    uint32_t rows, columns;
    blob *candela; /* floats; NULL: no profile */
} light_profile;

typedef struct scene_light {
    scene_item item;
    light_type type;
    light_mode mode;
    vec3 color;
    float intensity;
    vec3 position;
    vec3 direction;      /* as given; zero if it was not */
    quaternion rotation; /* as given; zero if it was not */
    float angle;         /* a sun's diameter; half a projector's vertical field */
    float radius;        /* of a lamp's bulb, or of a disc */
    float range;         /* 0: unlimited */
    float inner, outer;  /* a spot's half-angles */
    float aspect;        /* 0: the map's */
    float penumbra;
    light_profile profile;
    float peak; /* 0: the profile as measured */
    char *map;  /* an image, or NULL */
    light_shape shape;
    vec2 size; /* of a rectangle, along local X and Y */
    float indirect;
    bool shadows;
    char *style; /* NULL: static */

    /* Derived: unit axes in world space, and the position. The light shines along -column[2]. */
    affine frame;
} scene_light;

typedef enum grid_placement {
    GRID_CORNERS,
    GRID_CENTRES,
} grid_placement;

#define BOUNCES_OF_SCENE UINT32_MAX

typedef struct scene_grid {
    scene_item item;
    vec3 position, size;
    quaternion rotation;
    uint32_t counts[3]; /* as given; zero if they were not */
    grid_placement placement;
    bool adaptive; /* it traces fewer probes in the open, and none in solids */
    uint32_t sample_count;
    float near_distance, far_distance; /* far 0: unlimited */
    uint32_t bounces;                  /* or BOUNCES_OF_SCENE */
    uint32_t start, count;             /* count 0: all from `start` on */
    float intensity, falloff;
    int32_t priority;

    uint32_t resolved_counts[3]; /* derived: `counts`, or their default */
} scene_grid;

typedef struct scene_environment {
    scene_item item;
    vec3 color; /* radiance where there is no image */
    char *image;
    float intensity; /* multiplies the colour or the image */
    float rotation;  /* about +Y */
} scene_environment;

typedef enum unwrap_mode {
    UNWRAP_AUTO,
    UNWRAP_KEEP,
    UNWRAP_ALWAYS,
    UNWRAP_SQUARES,
} unwrap_mode;

typedef enum bake_quality {
    QUALITY_NONE,
    QUALITY_PREVIEW,
    QUALITY_FINAL,
} bake_quality;

typedef enum light_source {
    SOURCE_RAYS,
    SOURCE_PROBES,
} light_source;

enum {
    OUTPUT_DIRECTIONAL = 1,
    OUTPUT_AO = 2,
    OUTPUT_SHADOWMASK = 4,
};

typedef struct scene_settings {
    scene_item item;
    float density; /* texels per metre; 0: chosen from the scene's area */
    uint32_t page; /* 2048 */
    unwrap_mode unwrap;
    uint32_t padding;   /* 3 */
    uint32_t max_pages; /* 0: no budget */
    blob *layout_from;  /* an earlier layout, from layout_save(), or NULL */

    bake_quality quality; /* where refinement stops; final by default */
    float noise;          /* 0: the default */
    uint32_t samples;     /* 0: stop on noise */
    uint32_t bounces;     /* 128 */
    uint32_t seed;
    bool denoise;
    bool full_paths; /* no path ends on the cache */
    bool indirect_only;
    float albedo_boost; /* 1 */
    float blend_window; /* 0: off */
    light_source source;
    uint32_t outputs;  /* OUTPUT_ flags */
    float ao_distance; /* metres; 1 */
    float white;       /* 0: measured */
    float style_threshold;

    float device_share;   /* of the device's time, in (0, 1] */
    uint32_t shard;       /* only its share is sampled, and no light is shown */
    uint32_t shard_count; /* 0: the whole */
} scene_settings;

/* The user's file, which the daemon keeps unread so that any client can export the scene with all else in it.
 */
typedef struct scene_source {
    scene_item item;
    blob *document; /* a self-contained .glb, or NULL */
    float scale;    /* what its lengths were multiplied by */
    blob *nodes;    /* its hierarchy, as protocol/node_tree.h encodes it, or NULL */
} scene_source;

/* The vertex at one of a mesh's 3 * triangle_count corners. */
static inline uint32_t mesh_vertex(const scene_mesh *mesh, size_t corner)
{
    return mesh->indices ? ((const uint32_t *)mesh->indices->data)[corner] : (uint32_t)corner;
}

static inline vec3 mesh_position(const scene_mesh *mesh, size_t corner)
{
    return ((const vec3 *)mesh->positions->data)[mesh_vertex(mesh, corner)];
}

static inline uint32_t grid_probe_count(const scene_grid *grid)
{
    return grid->resolved_counts[0] * grid->resolved_counts[1] * grid->resolved_counts[2];
}

/* A new item with every field at its default, and one reference. */
void *scene_item_create(scene_kind kind, const char *id);
/* A private copy to change. */
void *scene_item_clone(const void *item);
/* These two accept NULL, and any thread may call them. */
void *scene_item_retain(const void *item);
void scene_item_release(const void *item);
