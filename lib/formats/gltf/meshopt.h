/* Decodes the buffer views of EXT_meshopt_compression. */
#pragma once

#include "formats/gltf/document.h"

/* The document has been checked, and its buffers merged. Afterwards it has no trace of the extension. */
status gltf_meshopt_decode(gltf_document *document, error *err);
