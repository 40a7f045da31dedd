/* Decodes the buffer views of EXT_meshopt_compression and KHR_meshopt_compression. */
#pragma once

#include "formats/gltf/document.h"

/* The two extensions have the same members, so this moves those of the second to GLTF_MESHOPT. The document
 * need not have been checked. */
void gltf_meshopt_unify(gltf_document *document);
/* The document has been checked, and its buffers merged. Afterwards it has no trace of the extension. */
status gltf_meshopt_decode(gltf_document *document, error *err);
