/* The plain fields of items as JSON: numbers, flags, choices and text, but no arrays of data or records. */
#pragma once

#include "formats/common/json.h"
#include "scene/fields.h"

/* NULL if this kind of item has no such field. Where a name means different things to different types of
 * light, `item` decides; it may be NULL. */
const field *field_named(scene_kind kind, const char *name, const scene_item *item);

/* NULL for a field that is not plain. */
json_t *field_to_json(const field *entry, const void *item);
/* Checks the value. The message names the field, and the caller says whose it is. */
status field_from_json(const field *entry, void *item, const json_t *value, error *err);
