/* Loads a .gltf or .glb file as a self-contained document. It checks the type of every field that Lumel reads
 * and the range of every index, so that later code need not. */
#pragma once

#include "formats/gltf/document.h"

/* Both fill a zeroed document, which is to be freed even after a failure. Files that the document names are
 * looked for in `folder`, unless that is NULL. An image that cannot be read keeps its URI. Meshopt is
 * decoded, and Draco is left for scene_file_read(). */
status gltf_document_parse(const uint8_t *bytes, size_t size, const char *folder, gltf_document *document,
                           error *err);
status gltf_document_read(const char *path, gltf_document *document, error *err);
