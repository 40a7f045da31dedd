/* The glTF exporter: brings the source's nodes in line with the scene's objects, lights and grids. */
#include "base/text.h"
#include "formats/gltf/gltf.h"
#include "formats/gltf/load.h"
#include "formats/gltf/writer.h"
#include "scene/fields.h"

#include <string.h>

static json_t *node_at(const gltf_writer *writer, size_t index)
{
    return gltf_element(writer->document, "nodes", index);
}

/* The item's node, which is a new root if it had none. `world` is where it is to be. */
static json_t *node_for(gltf_writer *writer, const scene_item *item, const affine *world, bool has_moved)
{
    size_t index = gltf_index_of(writer, item->kind, item->id);
    if (index == NO_INDEX) {
        index = gltf_node_add(writer->document, NO_INDEX, item->id);
        gltf_index_set(writer, item, index);
        gltf_node_set_transform(node_at(writer, index), world);
    } else if (has_moved) {
        writer->wanted.items[index] = *world;
    }
    return node_at(writer, index);
}

/* Takes an item off its node. The node stays if it holds anything else. */
static void node_vacate(gltf_writer *writer, scene_kind kind, size_t index)
{
    json_t *node = node_at(writer, index);
    json_object_del(writer->indices[kind], gltf_asset_id(&writer->source, kind, index));
    gltf_erase_extras(node, kind);
    json_erase(node, gltf_id_extra(kind));
    if (kind == SCENE_LIGHT)
        json_erase(node, "extensions/KHR_lights_punctual");
    else
        gltf_node_drop_mesh(node);
    if (kind != SCENE_OBJECT)
        json_erase(node, "extras/lumel_type");
    if (!json_at(node, "children") && !json_at(node, "mesh") && !json_at(node, "camera") &&
        !json_at(node, "extensions") && !json_at(node, "extras/lumel_type") &&
        gltf_count(writer->document, "skins") == 0) {
        gltf_node_unlink(writer->document, writer->source.tree.nodes.items[index].parent, index);
        json_object_clear(node);
    }
}

static void removals_write(gltf_writer *writer)
{
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++) {
        for (size_t node = 0; node < writer->source.ids[kind].count; node++) {
            const char *id = gltf_asset_id(&writer->source, kind, node);
            if (id && !scene_find(writer->snapshot, kind, id))
                node_vacate(writer, kind, node);
        }
    }
}

static status object_write(gltf_writer *writer, const void *item, error *err)
{
    (void)err;
    const scene_object *object = item;
    const scene_object *before = gltf_original(writer, item);
    bool keeps_pose =
        before && strcmp(before->mesh, object->mesh) == 0 && gltf_keeps_source_mesh(writer, object);
    size_t mesh = gltf_write_mesh(writer, object);
    json_t *node = node_for(writer, item, &object->transform,
                            before && !affine_equal(&before->transform, &object->transform));
    json_put(node, "mesh", json_from_size(mesh));
    if (!keeps_pose) {
        json_erase(node, "skin");
        json_erase(node, "weights");
    }
    if (!gltf_is_unchanged(writer, SCENE_OBJECT, object->item.id) || strstr(object->item.id, LOD_MARK))
        gltf_write_object_extras(node, object);
    return STATUS_OK;
}

static status light_write(gltf_writer *writer, const void *item, error *err)
{
    const scene_light *light = item;
    const scene_light *before = gltf_original(writer, item);
    size_t index = gltf_index_of(writer, SCENE_LIGHT, light->item.id);
    bool node_has_moved =
        before && !affine_equal(&writer->wanted.items[index], &writer->source.tree.nodes.items[index].world);
    if (!node_has_moved && gltf_is_unchanged(writer, SCENE_LIGHT, light->item.id))
        return STATUS_OK;
    if (before && json_at(node_at(writer, index), "mesh"))
        node_vacate(writer, SCENE_LIGHT, index);
    return gltf_write_light(writer, light, node_for(writer, item, &light->frame, true), err);
}

static status grid_write(gltf_writer *writer, const void *item, error *err)
{
    (void)err;
    static const char *const carried[] = {"position", "rotation", NULL};
    const scene_grid *grid = item;
    if (gltf_is_unchanged(writer, SCENE_GRID, grid->item.id))
        return STATUS_OK;
    affine world = affine_compose(grid->position, grid->rotation, vec3_scale(grid->size, 0.5F));
    json_t *node = node_for(writer, item, &world, true);
    gltf_write_extras(node, item, carried);
    json_put(gltf_extras_of(node), "lumel_type", json_string("grid"));
    return STATUS_OK;
}

/* A node that cannot reach its place as a child, because its parent shears or flattens, becomes a root. */
static void node_place(gltf_writer *writer, size_t index)
{
    size_t parent = writer->source.tree.nodes.items[index].parent;
    affine local = writer->wanted.items[index];
    if (parent != NO_INDEX) {
        affine inverse = affine_identity();
        bool invertible = affine_invert(&writer->wanted.items[parent], &inverse);
        affine relative = affine_multiply(&inverse, &local);
        if (invertible && gltf_decompose(&relative, &(gltf_pose){0})) {
            gltf_node_set_transform(node_at(writer, index), &relative);
            return;
        }
        gltf_node_unlink(writer->document, parent, index);
        json_push(gltf_scene(writer->document), "nodes", json_from_size(index));
    }
    const scene_object *object =
        scene_find(writer->snapshot, SCENE_OBJECT, gltf_asset_id(&writer->source, SCENE_OBJECT, index));
    if (object && !object->has_matrix)
        gltf_node_set_pose(node_at(writer, index),
                           (gltf_pose){object->translation, object->scale, object->rotation});
    else
        gltf_node_set_transform(node_at(writer, index), &local);
}

/* Edits are in world space, so the children of a node that moved stay where they were. */
static void nodes_place(gltf_writer *writer)
{
    const gltf_tree *tree = &writer->source.tree;
    for (size_t i = 0; i < tree->order.count; i++) {
        size_t index = tree->order.items[i];
        size_t parent = tree->nodes.items[index].parent;
        bool has_moved = !affine_equal(&writer->wanted.items[index], &tree->nodes.items[index].world);
        bool parent_has_moved = parent != NO_INDEX && !affine_equal(&writer->wanted.items[parent],
                                                                    &tree->nodes.items[parent].world);
        if ((has_moved || parent_has_moved) && json_object_size(node_at(writer, index)) > 0)
            node_place(writer, index);
    }
}

static status writer_open(gltf_writer *writer, error *err)
{
    const blob *bytes = ((const scene_source *)scene_at(writer->snapshot, SCENE_SOURCE, 0))->document;
    if (bytes)
        TRY(gltf_document_parse(bytes->data, bytes->size, NULL, writer->document, err));
    else
        writer->document->root = gltf_root_create();
    text_array warnings = {0}; /* the import gave them already */
    status result = gltf_asset_read(&writer->source, NULL, &warnings, err);
    text_array_free(&warnings);
    TRY(result);

    for (scene_kind kind = 0; kind_has_ids(kind); kind++) {
        writer->indices[kind] = json_object();
        for (size_t i = 0; i < writer->source.ids[kind].count; i++)
            if (gltf_asset_id(&writer->source, kind, i))
                json_object_set_new(writer->indices[kind], gltf_asset_id(&writer->source, kind, i),
                                    json_from_size(i));
    }
    for (size_t i = 0; i < writer->source.tree.nodes.count; i++)
        ARRAY_PUSH(writer->wanted, writer->source.tree.nodes.items[i].world);
    writer->first_new_mesh = gltf_count(writer->document, "meshes");
    return STATUS_OK;
}

static status nodes_write(gltf_writer *writer, error *err)
{
    static status (*const item_writers[])(gltf_writer *, const void *, error *) = {
        [SCENE_OBJECT] = object_write, [SCENE_LIGHT] = light_write, [SCENE_GRID] = grid_write};
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++) {
        for (uint32_t slot = 0; slot < scene_slot_count(writer->snapshot, kind); slot++) {
            const scene_item *item = scene_at(writer->snapshot, kind, slot);
            if (!item)
                continue;
            TRY(item_writers[kind](writer, item, err));
            /* Nodes keep their numbers, and so an id that came from one is safe. */
            json_t *node = node_at(writer, gltf_index_of(writer, kind, item->id));
            if (json_at(node, "name"))
                gltf_pin_id(node, kind, item->id);
        }
    }
    nodes_place(writer);
    return STATUS_OK;
}

static void settings_write(gltf_writer *writer)
{
    static const char *const of_one_run[] = {"shard", "shard_count", NULL};
    gltf_write_extras(gltf_scene(writer->document), &scene_settings_of(writer->snapshot)->item, of_one_run);
}

/* A source that a command wrote names it, and that command would take this file for one that it may replace.
 */
static void generator_write(gltf_document *document)
{
    const char *generator = json_text_at(document->root, "asset/generator");
    if (generator && text_after(generator, "lumel "))
        json_put(document->root, "asset/generator", json_string("Lumel"));
}

static status writer_run(gltf_writer *writer, const layout *atlas_layout, byte_array *glb, error *err)
{
    if (writer_open(writer, err) != STATUS_OK)
        return error_wrap(err, "the scene's source");
    removals_write(writer);
    gltf_mark_removals(writer, SCENE_MATERIAL, "materials");
    gltf_mark_removals(writer, SCENE_MESH, "meshes");
    gltf_write_materials(writer);
    TRY(nodes_write(writer, err));
    gltf_write_spare_meshes(writer);
    gltf_forget_removed_materials(writer->document);
    TRY(gltf_write_sky(writer, err));
    TRY(gltf_complete_images(writer, err));
    settings_write(writer);
    generator_write(writer->document);
    TRY(gltf_write_lightmaps(writer, atlas_layout, err));
    gltf_compact(writer);
    return gltf_document_encode(writer->document, glb, err);
}

status gltf_export(const scene *snapshot, const layout *atlas_layout, byte_array *glb, error *err)
{
    gltf_writer writer = {.snapshot = snapshot, .written = json_object()};
    writer.document = &writer.source.document;
    status result = writer_run(&writer, atlas_layout, glb, err);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        json_decref(writer.indices[kind]);
    json_decref(writer.written);
    ARRAY_FREE(writer.mesh_origins);
    ARRAY_FREE(writer.spare_meshes);
    ARRAY_FREE(writer.wanted);
    gltf_asset_free(&writer.source);
    return result;
}
