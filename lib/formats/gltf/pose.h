/* Skins and morphs in their default pose. The scene gets posed vertices, and the document keeps its own. */
#pragma once

#include "formats/gltf/nodes.h"

/* The posed vertices of one primitive, in its node's space. */
typedef struct gltf_posed {
    const index_array *vertices; /* which of the primitive's these are */
    vec3 *positions;
    vec3 *normals; /* or NULL */
} gltf_posed;

/* Whether the node's mesh has a skin or a morph with any weight. */
bool gltf_node_is_posed(const gltf_document *document, const json_t *node);
/* Gives each posed node a mesh of its own, which shares its arrays, so that a mesh has one pose. */
void gltf_poses_separate(gltf_document *document);
/* Morphs and then skins the vertices of a primitive of that node's mesh. */
status gltf_pose_apply(const gltf_document *document, const gltf_tree *tree, size_t node,
                       const json_t *primitive, const gltf_posed *posed, error *err);
