/* Decodes KHR_draco_mesh_compression through Assimp. Assimp misreads much of glTF, so it is shown one
 * primitive at a time, with every attribute disguised as a set of float colours, which it passes through
 * untouched. */
#pragma once

#include "formats/gltf/document.h"

/* Gives plain arrays to the primitives that have Draco data, and leaves all else as it is. */
status draco_decode(gltf_document *document, error *err);
