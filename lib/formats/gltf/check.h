/* Checks a glTF file's JSON against a table of the fields that Lumel reads. */
#pragma once

#include "formats/gltf/document.h"

/* The message names the first field that is wrong, as in "nodes[3].mesh". */
status gltf_check(const json_t *root, error *err);
/* Whether Lumel reads the extension, or knows that it changes nothing in diffuse light. */
bool gltf_extension_is_known(const char *name);
