/* What Assimp reads as a glTF document, in metres and with +Y up wherever the file says what it uses. */
#pragma once

#include "formats/gltf/document.h"

/* Fills a zeroed document from an OBJ, FBX, DAE, PLY or STL file. */
status convert_file(const char *path, gltf_document *document, error *err);
