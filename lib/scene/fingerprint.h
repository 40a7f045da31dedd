/* Names a scene by its content, whatever its history. */
#pragma once

#include "scene/scene.h"

/* Whether a field is left out. */
typedef bool field_filter(scene_kind kind, const char *name);

/* Covers each item, its slot, and the fields that are not at their defaults; so a field that a later release
 * adds leaves the fingerprints of existing scenes as they are. */
content_hash scene_fingerprint(const scene *snapshot, field_filter *is_ignored);
