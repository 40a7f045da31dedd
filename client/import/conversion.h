/* The state and the parts of one conversion from Assimp's scene to glTF. */
#pragma once

#include "formats/gltf/nodes.h"

#include <assimp/scene.h>

typedef struct conversion {
    const struct aiScene *source;
    gltf_document *document;
    const char *folder; /* of the file */
    json_t *written;    /* by a key for its content: what need not be written twice */
} conversion;

/* One of Assimp's nodes, and the glTF node that stands for it. */
typedef struct placed_node {
    const struct aiNode *source;
    size_t index;
} placed_node;

typedef ARRAY(placed_node) placed_node_array;

/* The index of the glTF mesh that has all of the node's meshes, or NO_INDEX. */
size_t convert_meshes(conversion *job, const struct aiNode *node);
/* The index of the mesh's glTF material, or NO_INDEX. */
size_t convert_material(conversion *job, const struct aiMesh *mesh);

/* Adds each light to the node that holds it. `placed` lists all the nodes, children before their parent. */
void convert_lights(conversion *job, const placed_node_array *placed);

/* The index that was noted under the key, or NO_INDEX. */
static inline size_t conversion_recall(const conversion *job, const char *key)
{
    return json_to_size(json_object_get(job->written, key), NO_INDEX);
}

static inline size_t conversion_note(conversion *job, const char *key, size_t index)
{
    json_object_set_new_nocheck(job->written, key, json_from_size(index));
    return index;
}

/* Gives an element a name, unless that is empty or not UTF-8. */
static inline json_t *element_named(const struct aiString *name)
{
    return json_pack("{so*}", "name", name->length ? json_string(name->data) : NULL);
}
