/* The URIs of buffers and images. */
#pragma once

#include "formats/gltf/document.h"

/* Fills an empty array from a data URI, or from a file by its escaped name, which joins the document's
 * `files`. With no `folder` it reads no file, and it never reaches the network. */
status gltf_uri_read(gltf_document *document, const char *uri, const char *folder, byte_array *bytes,
                     error *err);
