/* Reads any scene file as a plain glTF document. What needs Assimp is read by the program lumel-import, so
 * that an importer's crash is only an error. */
#pragma once

#include "formats/gltf/document.h"

/* lumel-import writes a .glb file to its standard output, and lines that start so to its standard error. */
#define IMPORT_WARNING "warning: "
#define IMPORT_FILE "looked for: "
#define IMPORT_FAILURE "failed: "

/* The format that the file's extension names, such as "OBJ", if that is one for Assimp; else NULL. */
const char *scene_file_foreign_format(const char *path);

/* Fills a zeroed document, which is to be freed even after a failure. */
status scene_file_read(const char *path, gltf_document *document, text_array *warnings, error *err);
