/* The parts of the glTF importer, and what it knows afterwards about where each item came from. */
#pragma once

#include "formats/gltf/nodes.h"
#include "scene/scene.h"

#define EXTRA_PREFIX "lumel_"
#define ID_EXTRA "extras/lumel_id"
#define LIGHT_ID_EXTRA "extras/lumel_light_id"
#define PIXELS_EXTRA "extras/lumel_pixels"
#define LIGHTMAP_EXTRA "extras/lumel_lightmap"

/* A document, and the scene that was read from it. */
typedef struct gltf_asset {
    gltf_document document;
    gltf_tree tree;
    scene *snapshot; /* without a source */
    /* The id that each element got, or NULL: by image, material or mesh, and by node for the other kinds. */
    text_array ids[SCENE_KIND_COUNT];
    ARRAY(size_t) posers; /* by mesh: the node whose pose it was given, or NO_INDEX */
} gltf_asset;

/* Reads the scene of an asset that is zeroed but for its document. Files that extras name are looked for in
 * `folder`, or left out if that is NULL. */
status gltf_asset_read(gltf_asset *asset, const char *folder, text_array *warnings, error *err);
void gltf_asset_free(gltf_asset *asset);

typedef struct gltf_reader {
    gltf_asset *asset;
    const gltf_document *document;
    const char *folder;
    scene_draft *draft;
    text_array *warnings;
    json_t *image_outcomes; /* by id: whether the image could be decoded */
    scene_image **decoded;  /* by image: NULL unless it was decoded ahead of the materials */
    error *err;
} gltf_reader;

/* The id of the element at `index`, or NULL. */
static inline const char *gltf_asset_id(const gltf_asset *asset, scene_kind kind, size_t index)
{
    return index < asset->ids[kind].count ? asset->ids[kind].items[index] : NULL;
}

/* The extra that overrules an element's name. One node can hold both an object and a light. */
static inline const char *gltf_id_extra(scene_kind kind)
{
    return kind == SCENE_LIGHT ? LIGHT_ID_EXTRA : ID_EXTRA;
}

/* A material or a mesh that an edit removed has the id null, where other elements need it to stay. */
static inline bool gltf_is_removed(const json_t *element)
{
    return json_is_null(json_at(element, ID_EXTRA));
}

/* These refuse a file that is too large in all, before any of it is decoded. */
status gltf_check_triangles(gltf_reader *reader);
status gltf_check_pixels(gltf_reader *reader);

/* `taken` maps each id to the last number that was put after it, and gains this one. The caller frees it. */
char *gltf_id_make_unique(json_t *taken, const char *stem);
/* The `nodes` of the scene's source, once the asset has its ids; NULL if no item has a parent. */
blob *gltf_read_nodes(const gltf_asset *asset);

/* Also reads the images that they use, and those that have an id of their own. */
status gltf_read_materials(gltf_reader *reader);
/* The number of the TEXCOORD set that a material's textures know as set 1. */
size_t gltf_second_uv_set(const json_t *material);

/* They are read side by side, and the error is that of the first that fails. */
status gltf_read_meshes(gltf_reader *reader);
/* Gives the object the materials of its mesh's parts. */
void gltf_read_mesh_materials(const gltf_reader *reader, const json_t *mesh, scene_object *object);

/* Sets the item's fields from the extras of `owner`, and passes over those that are not its kind's. */
status gltf_read_extras(gltf_reader *reader, const json_t *owner, void *item);
/* Warns of extras that none of the kinds in the bit set `kinds` has a field for. */
void gltf_warn_of_extras(gltf_reader *reader, const json_t *owner, unsigned kinds);
status gltf_read_sky(gltf_reader *reader);
status gltf_read_settings(gltf_reader *reader);

/* Makes one mesh again of the copies that an export made for objects with other materials. */
status gltf_rejoin_meshes(gltf_asset *asset, error *err);
