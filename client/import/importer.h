/* The parts of lumel-import, which turns what Assimp reads into a glTF document. */
#pragma once

#include "formats/gltf_nodes.h"

#include <assimp/scene.h>

typedef struct conversion {
    const struct aiScene *source;
    gltf_document *document;
    const char *folder; /* of the file */
    json_t *written;    /* by a key for its content: what need not be written twice */
} conversion;

/* Tells lumel, which passes it on to the user. */
void import_warn(const char *format, ...) PRINTF_LIKE(1);
/* Tells lumel of a file that the scene depends on. */
void import_mention(const char *path);
/* Caps the process's memory and time, in proportion to the bytes that it has to read. */
void import_limit(size_t size);

/* Refuses what Assimp would misread, and sets the limits for the file. */
status file_admit(const char *path, error *err);
/* Both yield a scene for aiReleaseImport(). `steps` are Assimp's post-processing flags. */
status assimp_read_file(const char *path, unsigned steps, const struct aiScene **loaded, error *err);
status assimp_read_glb(const byte_array *glb, const struct aiScene **loaded, error *err);

/* Fills a zeroed document from an OBJ, FBX, DAE, PLY or STL file. */
status convert_file(const char *path, gltf_document *document, error *err);
/* The index of the glTF mesh that has all of the node's meshes, or NO_INDEX. */
size_t convert_meshes(conversion *job, const struct aiNode *node);
/* The index of the mesh's glTF material, or NO_INDEX. */
size_t convert_material(conversion *job, const struct aiMesh *mesh);

/* Gives plain arrays to the primitives that have Draco data, and leaves all else as it is. */
status draco_decode(gltf_document *document, error *err);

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
