/* The styled light of a bake folder: sheets that hold the kept tiles side by side, their index, and the
 * styled probes of a grid. */
#pragma once

#include "formats/bake_folder/baked.h"
#include "formats/common/json.h"

#define STYLES_INDEX_NAME "styles.json"

size_t sheet_count(const baked_scene *baked);
/* The caller frees both. */
char *sheet_name(size_t sheet);
float_image sheet_draw(const baked_scene *baked, size_t sheet);
json_t *styled_tiles_describe(const baked_scene *baked);
json_t *styled_probes_describe(const baked_grid *light);

/* These need the scene's `styles`, and the first its pages too. */
status styled_tiles_read(const char *folder, baked_scene *baked, error *err);
status styled_probes_read(const json_t *layers, const baked_scene *baked, baked_grid *light, error *err);
