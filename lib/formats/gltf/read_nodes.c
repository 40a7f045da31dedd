/* Records which items lie below which nodes, so that an edit can name a parent. */
#include "formats/gltf/reader.h"

#include "protocol/node_tree.h"

/* The id of the node's object, or else of its light or its grid; NULL if it has none of them. */
static const char *node_item_id(const gltf_asset *asset, size_t index)
{
    const char *id = NULL;
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID && !id; kind++)
        id = gltf_asset_id(asset, kind, index);
    return id;
}

/* Sets the flag of each node that has an item somewhere below it. */
static void parents_mark(const gltf_asset *asset, bool *is_parent)
{
    for (size_t i = asset->tree.order.count; i-- > 0;) {
        size_t index = asset->tree.order.items[i];
        size_t parent = asset->tree.nodes.items[index].parent;
        if (parent != NO_INDEX && (is_parent[index] || node_item_id(asset, index)))
            is_parent[parent] = true;
    }
}

/* A node with no item is named as an item would be, and takes no item's id. */
static tree_node node_make(const gltf_asset *asset, size_t index, json_t *taken)
{
    tree_node node = {text_copy(node_item_id(asset, index)),
                      .is_empty = !gltf_asset_id(asset, SCENE_OBJECT, index),
                      .pose = asset->tree.nodes.items[index].world};
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++)
        node.items[kind] = text_copy(gltf_asset_id(asset, kind, index));
    if (!node.id) {
        const char *name = json_text_at(gltf_element(&asset->document, "nodes", index), "name");
        char *stem = name && *name ? text_copy(name) : text_format("node-%zu", index);
        node.id = gltf_id_make_unique(taken, stem);
        free(stem);
    }
    return node;
}

blob *gltf_read_nodes(const gltf_asset *asset)
{
    bool *is_parent = NEW(bool, asset->tree.nodes.count);
    uint32_t *places = NEW(uint32_t, asset->tree.nodes.count);
    parents_mark(asset, is_parent);
    json_t *taken = json_object();
    for (size_t index = 0; index < asset->tree.nodes.count; index++)
        if (node_item_id(asset, index))
            json_object_set_new(taken, node_item_id(asset, index), json_integer(1));

    node_tree tree = {0};
    for (size_t i = 0; i < asset->tree.order.count; i++) {
        size_t index = asset->tree.order.items[i];
        size_t parent = asset->tree.nodes.items[index].parent;
        if (!is_parent[index] && (parent == NO_INDEX || !node_item_id(asset, index)))
            continue;
        tree_node node = node_make(asset, index, taken);
        node.is_empty = node.is_empty && is_parent[index];
        node.parent = parent == NO_INDEX ? NO_NODE : places[parent];
        places[index] = (uint32_t)tree.nodes.count;
        node_tree_add(&tree, node);
    }
    blob *bytes = node_tree_encode(&tree);
    node_tree_free(&tree);
    json_decref(taken);
    free(places);
    free(is_parent);
    return bytes;
}
