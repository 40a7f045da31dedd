/* Reads a scene file, and writes it back as a .glb file with its light-map UVs. */
#pragma once

#include "atlas/layout.h"
#include "scene/scene.h"

typedef struct gltf_options {
    float scale;       /* multiplies the file's lengths; 0 counts as 1 */
    text_array *files; /* unless NULL, gains every other file that was looked for, also after a failure */
} gltf_options;

/* Yields the file's default scene at version 1, with the settings of its extras and with the whole file as
 * its source. `options` may be NULL. Appends to `warnings`, also when it fails; see text_array_free(). */
status gltf_import(const char *path, const gltf_options *options, scene **imported, text_array *warnings,
                   error *err);

/* Appends a .glb file: the scene's source with every edit applied and all else kept, and with the layout's
 * UVs as TEXCOORD_1. The same scene and layout give the same bytes. With a NULL layout, meshes gain nothing.
 */
status gltf_export(const scene *snapshot, const layout *atlas_layout, byte_array *glb, error *err);
/* The id of the object that one piece of a split mesh becomes in that file. The caller frees it. */
char *gltf_piece_id(const char *object, uint32_t piece);
