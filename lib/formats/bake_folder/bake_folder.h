/* The bake folder, which docs/bake-folder.md describes. */
#pragma once

#include "formats/bake_folder/baked.h"
#include "formats/common/staging.h"

#define BAKE_FORMAT 1
#define BAKE_PROBES_NAME "probes.json"
#define BAKE_LAYOUT_NAME "layout.bin"

/* What a bake folder holds besides the scene and its light. */
typedef struct bake_notes {
    json_t *statistics;
    json_t *shadow_channels; /* by light id */
    const text_array *warnings;
    /* These two may be called on several threads at once. The first appends a PNG file. */
    void (*draw_preview)(const void *source, const baked_scene *baked, byte_array *png);
    /* Writes a page of one of the optional layers as RGBA floats. */
    void (*read_layer)(const void *source, uint32_t page, uint32_t layer, float *texels);
    const void *source;
    const scene *authored;        /* what scene.glb holds, if its settings differ from the bake's; or NULL */
    const byte_array *scene_file; /* scene.glb, if it is encoded already; or NULL */
} bake_notes;

/* Refuses a destination that cannot be written, or that holds anything but an earlier bake. */
status bake_folder_check(const char *folder, error *err);
/* Replaces nothing but an earlier bake. */
status bake_folder_write(const char *folder, const baked_scene *baked, const bake_notes *notes, error *err);

/* Reads the light as an engine would, through the UVs of scene.glb. `baked` starts zeroed, and is to be freed
 * even after a failure. */
status bake_folder_read(const char *folder, baked_scene *baked, error *err);
/* The bytes for the setting `layout_from` of `snapshot`, whose meshes may be those that were baked or those
 * of the folder's scene.glb. */
status bake_folder_read_layout(const char *folder, const scene *snapshot, blob **saved, error *err);
