/* The node tree of a glTF document, and its transforms. */
#pragma once

#include "base/maths.h"
#include "formats/gltf/document.h"

typedef struct gltf_node {
    bool in_scene;  /* the default one; all else is zero if it is not */
    bool is_hidden; /* by KHR_node_visibility, on the node or on an ancestor */
    size_t parent;  /* or NO_INDEX */
    affine world;
} gltf_node;

typedef struct gltf_tree {
    ARRAY(gltf_node) nodes; /* by index */
    index_array order;      /* the scene's nodes, parents first */
} gltf_tree;

typedef struct gltf_pose {
    vec3 translation, scale;
    quaternion rotation;
} gltf_pose;

/* Fills a zeroed tree, which is to be freed even after a failure. Refuses cycles. */
status gltf_tree_build(const gltf_document *document, gltf_tree *tree, error *err);
void gltf_tree_free(gltf_tree *tree);

/* Of sixteen floats, column by column. */
affine gltf_matrix_transform(const float *matrix);
/* What a node's translation, rotation and scale say, whether or not it has a matrix. */
gltf_pose gltf_node_pose(const json_t *node);
/* Both replace the node's transform. */
void gltf_node_set_pose(json_t *node, gltf_pose pose);
void gltf_node_set_transform(json_t *node, const affine *transform);

/* The rotation that keeps a transform's Z axis, and its Y axis as nearly as it can. */
quaternion gltf_orientation(const affine *transform);
/* False if the transform shears or flattens. */
bool gltf_decompose(const affine *transform, gltf_pose *pose);

/* Adds a child of the node `parent`, or a root of the scene if that is NO_INDEX, and yields its index. */
size_t gltf_node_add(gltf_document *document, size_t parent, const char *name);
/* Takes a node out of its parent's children, or out of the scene's roots. */
void gltf_node_unlink(gltf_document *document, size_t parent, size_t node);

/* Turns GPU instances into child nodes, since each needs a place of its own in the light map. */
status gltf_instances_expand(gltf_document *document, error *err);
/* Multiplies every length in the default scene, by giving it a new root. */
void gltf_rescale(gltf_document *document, float scale);
