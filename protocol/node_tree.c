#include "protocol/node_tree.h"

#include "protocol/reader.h"
#include "protocol/writer.h"
#include "scene/fields.h"

#include <string.h>

enum {
    POSE_NUMBERS = sizeof(affine) / sizeof(float)
};

void node_tree_add(node_tree *tree, tree_node node)
{
    content_hash key = content_hash_of_text(node.id);
    if (!hash_map_find(&tree->by_id, key))
        hash_map_insert(&tree->by_id, key)->number = (uint32_t)tree->nodes.count;
    node.last_child = node.previous_sibling = NO_NODE;
    if (node.parent != NO_NODE) {
        node.previous_sibling = tree->nodes.items[node.parent].last_child;
        tree->nodes.items[node.parent].last_child = (uint32_t)tree->nodes.count;
    }
    ARRAY_PUSH(tree->nodes, node);
}

void node_tree_free(node_tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        free(tree->nodes.items[i].id);
        for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
            free(tree->nodes.items[i].items[kind]);
    }
    ARRAY_FREE(tree->nodes);
    hash_map_free(&tree->by_id);
    *tree = (node_tree){0};
}

uint32_t node_tree_find(const node_tree *tree, const char *id)
{
    const hash_entry *entry = hash_map_find(&tree->by_id, content_hash_of_text(id));
    return entry ? entry->number : NO_NODE;
}

index_array node_tree_branch(const node_tree *tree, uint32_t root)
{
    index_array branch = {0};
    ARRAY_PUSH(branch, root);
    for (size_t i = 0; i < branch.count; i++)
        for (uint32_t child = tree->nodes.items[branch.items[i]].last_child; child != NO_NODE;
             child = tree->nodes.items[child].previous_sibling)
            ARRAY_PUSH(branch, child);
    return branch;
}

void node_tree_mark_below(const node_tree *tree, bool *marks)
{
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].parent != NO_NODE)
            marks[i] = marks[i] || marks[tree->nodes.items[i].parent];
}

static bool node_decode(const msgpack_object *value, node_tree *tree)
{
    uint64_t parent = NO_NODE;
    if (value_unsigned(value_member(value, "parent"), &parent) && parent >= tree->nodes.count)
        return false;
    tree_node node = {value_text_copy(value_member(value, "id")), .parent = (uint32_t)parent};
    if (!node.id)
        return false;
    float pose[POSE_NUMBERS];
    node.is_empty = value_floats(value_member(value, "pose"), pose, POSE_NUMBERS);
    if (node.is_empty)
        memcpy(&node.pose, pose, sizeof pose);
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++)
        node.items[kind] = value_text_copy(value_member(value, kind_describe(kind)->name));
    node_tree_add(tree, node);
    return true;
}

status node_tree_decode(const blob *bytes, node_tree *tree, error *err)
{
    if (!bytes)
        return STATUS_OK;
    message parsed;
    if (message_parse(bytes->data, bytes->size, &parsed, err) != STATUS_OK)
        return error_wrap(err, "the source's nodes");
    msgpack_object_array nodes = value_array(&parsed.root);
    bool is_sound = parsed.root.type == MSGPACK_OBJECT_ARRAY;
    for (uint32_t i = 0; is_sound && i < nodes.size; i++)
        is_sound = node_decode(&nodes.ptr[i], tree);
    message_free(&parsed);
    if (!is_sound)
        return error_set(
            err, STATUS_INVALID,
            "the source's nodes must be an array in which each has an id and follows its parent");
    return STATUS_OK;
}

status node_tree_of_scene(const scene *snapshot, node_tree *tree, error *err)
{
    return node_tree_decode(((const scene_source *)scene_at(snapshot, SCENE_SOURCE, 0))->nodes, tree, err);
}

blob *node_tree_encode(const node_tree *tree)
{
    if (tree->nodes.count == 0)
        return NULL;
    writer out = {0};
    write_array(&out, NULL);
    for (const tree_node *node = tree->nodes.items; node < tree->nodes.items + tree->nodes.count; node++) {
        write_map(&out, NULL);
        write_text(&out, "id", node->id);
        if (node->parent != NO_NODE)
            write_unsigned(&out, "parent", node->parent);
        float pose[POSE_NUMBERS];
        memcpy(pose, &node->pose, sizeof pose);
        if (node->is_empty)
            write_floats(&out, "pose", pose, POSE_NUMBERS);
        for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++)
            if (node->items[kind])
                write_text(&out, kind_describe(kind)->name, node->items[kind]);
        write_end(&out);
    }
    write_end(&out);
    blob *bytes = blob_copy(out.bytes.items, out.bytes.count);
    writer_free(&out);
    return bytes;
}
