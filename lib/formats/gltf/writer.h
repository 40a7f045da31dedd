/* The parts of the glTF exporter. It reads the scene's source again, and patches the document wherever the
 * scene differs from what was read. */
#pragma once

#include "atlas/layout.h"
#include "formats/gltf/reader.h"

typedef struct gltf_writer {
    gltf_asset source;
    gltf_document *document; /* the source's */
    const scene *snapshot;
    json_t *indices[SCENE_KIND_COUNT]; /* by id: the element that holds the item */
    json_t *written;                   /* by a key for its content: what need not be written twice */
    size_t first_new_mesh;
    index_array mesh_origins; /* for each new mesh, the mesh that it stands in for, or itself */
    index_array spare_meshes; /* new ones that no object uses, and that stay all the same */
    ARRAY(affine) wanted;     /* by node of the source: its world transform after the edits */
} gltf_writer;

/* NO_INDEX if no element holds the item. */
static inline size_t gltf_index_of(const gltf_writer *writer, scene_kind kind, const char *id)
{
    return id ? json_to_size(json_object_get(writer->indices[kind], id), NO_INDEX) : NO_INDEX;
}

static inline void gltf_index_set(gltf_writer *writer, const scene_item *item, size_t index)
{
    json_object_set_new(writer->indices[item->kind], item->id, json_from_size(index));
}

/* The item as the source has it, or NULL. */
static inline const void *gltf_original(const gltf_writer *writer, const scene_item *item)
{
    return scene_find(writer->source.snapshot, item->kind, item->id);
}

/* Whether an item of the scene is as the source has it. */
bool gltf_is_unchanged(const gltf_writer *writer, scene_kind kind, const char *id);
/* Whether the source's own arrays give the object its shape. If not, a pose is frozen into new ones: a skin
 * follows only its joints, so it cannot be moved, nor lent to another object. */
bool gltf_keeps_source_mesh(const gltf_writer *writer, const scene_object *object);
/* The node's extras, made an object if they are not one. */
json_t *gltf_extras_of(json_t *owner);
/* Gives `owner` an extra for each plain field that is not at its default, but for those in `carried`, which
 * ends with NULL. Removes the extras of all the kind's other fields. */
void gltf_write_extras(json_t *owner, const scene_item *item, const char *const *carried);
void gltf_erase_extras(json_t *owner, scene_kind kind);
void gltf_write_object_extras(json_t *node, const scene_object *object);
/* Takes the mesh off a node, with all that needs one. */
void gltf_node_drop_mesh(json_t *node);

/* Gives the element an extra with its id, unless its name says the same. */
void gltf_pin_id(json_t *element, scene_kind kind, const char *id);
/* Marks the materials or meshes in `array` that edits removed, and pins the ids of the rest. */
void gltf_mark_removals(gltf_writer *writer, scene_kind kind, const char *array);
/* Takes the removed materials off the primitives that still have one, which no object of the scene uses. */
void gltf_forget_removed_materials(gltf_document *document);

void gltf_write_materials(gltf_writer *writer);
/* Adds what materials, lights and the sky left out: images that nothing uses, and linear pixels. */
status gltf_complete_images(gltf_writer *writer, error *err);
/* The value of an extra that holds an image. */
status gltf_embed_image(gltf_writer *writer, const char *id, json_t **value, error *err);

/* The index of a mesh that has the object's triangles, in order, and its materials. */
size_t gltf_write_mesh(gltf_writer *writer, const scene_object *object);
/* After the objects, writes the new and changed meshes that none of them uses. */
void gltf_write_spare_meshes(gltf_writer *writer);
/* Takes over `mesh`. `origin` is the mesh that it stands in for, or NO_INDEX. */
size_t gltf_mesh_add(gltf_writer *writer, json_t *mesh, size_t origin);
/* Sets TEXCOORD_`set`, and fills any gap below it, since glTF allows none. */
void gltf_set_uvs(json_t *primitive, size_t set, size_t accessor);

/* Replaces whatever light the node had. */
status gltf_write_light(gltf_writer *writer, const scene_light *light, json_t *node, error *err);
status gltf_write_sky(gltf_writer *writer, error *err);

status gltf_write_lightmaps(gltf_writer *writer, const layout *atlas_layout, error *err);

/* Moves new meshes into the places of those that they made unused, and drops the data that nothing uses. */
void gltf_compact(gltf_writer *writer);
