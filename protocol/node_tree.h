/* The hierarchy of the file that a scene was read from. Items stand in world space, so it only says what an
 * edit of a parent node takes along. The scene keeps it as msgpack, in the field `nodes` of its source. */
#pragma once

#include "base/array.h"
#include "base/hash_map.h"
#include "scene/scene.h"

#define NO_NODE UINT32_MAX

typedef struct tree_node {
    char *id;
    uint32_t parent; /* an earlier node, or NO_NODE */
    bool is_empty;   /* it has no object, so its pose is kept here */
    affine pose;
    char *items[SCENE_KIND_COUNT];         /* the ids of its object, light and grid, or NULL */
    uint32_t last_child, previous_sibling; /* or NO_NODE; node_tree_add() sets them */
} tree_node;

/* Zeroed, it is empty. */
typedef struct node_tree {
    ARRAY(tree_node) nodes;
    hash_map by_id;
} node_tree;

/* Takes over the node's texts. */
void node_tree_add(node_tree *tree, tree_node node);
void node_tree_free(node_tree *tree);
/* NO_NODE if there is none. */
uint32_t node_tree_find(const node_tree *tree, const char *id);
/* The root, and then all nodes below it. The caller frees them. */
index_array node_tree_branch(const node_tree *tree, uint32_t root);
/* `marks` has a flag for each node. This sets those of all nodes below the marked ones. */
void node_tree_mark_below(const node_tree *tree, bool *marks);

/* Fills an empty tree, which is to be freed even after a failure. NULL stands for no nodes. */
status node_tree_decode(const blob *bytes, node_tree *tree, error *err);
status node_tree_of_scene(const scene *snapshot, node_tree *tree, error *err);
/* NULL for an empty tree. */
blob *node_tree_encode(const node_tree *tree);
