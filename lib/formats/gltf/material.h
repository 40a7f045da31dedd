/* Writes those parts of a glTF material that take more than one member. */
#pragma once

#include "formats/gltf/document.h"
#include "scene/items.h"

/* Sets the emissive factor, and the strength if any channel is above 1. */
void gltf_material_set_emission(gltf_document *document, json_t *material, vec3 emission);
