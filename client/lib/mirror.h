/* A client's copy of what the daemon streams about one scene: layout, tiles, probes and progress. */
#pragma once

#include "atlas/layout.h"
#include "base/hash_map.h"
#include "protocol/update.h"
#include "scene/result.h"

typedef struct mirror_tile {
    tile_place place;
    bake_tile *tile;  /* NULL once it is all zero */
    uint64_t version; /* of the scene, when the tile last changed */
    bool changed;     /* it is in the mirror's `changed_tiles` */
} mirror_tile;

typedef struct mirror_grid {
    scene_grid *grid;         /* NULL in an empty slot */
    ARRAY(bake_probe) probes; /* of style 0 */
    ARRAY(probe_visibility) visibility;
} mirror_grid;

/* PROBE_BLOCK probes of a style other than 0. It may reach past the end of its grid. */
typedef struct mirror_block {
    uint32_t grid_slot, style, start;
    bake_probe *probes; /* NULL once they are all zero */
    uint64_t serial;    /* the mirror's `block_serial` when it last changed */
} mirror_block;

typedef struct shadow_channel {
    char *light;
    uint32_t channel;
} shadow_channel;

/* Zeroed, it is empty. Read it freely; only the functions below change it. */
typedef struct mirror {
    /* NULL until the scene is laid out. Objects are in the daemon's slots: match them to a scene's by id. Its
     * own `warnings` are empty. */
    layout *layout;
    hash_map tiles;
    ARRAY(mirror_grid) grids;
    hash_map styled_blocks;
    uint64_t block_serial;
    text_array styles; /* their names, by number */
    float white;       /* 0 until it is known */
    text_array warnings;
    ARRAY(shadow_channel) shadow_channels;

    uint64_t identity;      /* of the scene, which it keeps across restarts; 0 if the daemon does not say */
    uint64_t scene_version; /* the latest that the daemon had accepted */
    bake_quality goal;      /* where that version's settings stop refinement */
    bool paused;
    bool compiling;         /* the driver is compiling the kernels */
    bake_progress progress; /* of the daemon's light, which may be ahead of ours */
    bake_progress held;     /* of the light that this mirror holds in full */
    bool complete;          /* the last reply left nothing unsent */
    error failure;          /* of the bake of `progress.version`, or STATUS_OK */

    uint64_t tile_total, probe_total, byte_total; /* received so far */
    uint64_t reset_count;                         /* of the times that the stream started from nothing */
    uint64_t scene_count; /* of those at which the scene was another, and not only the daemon */

    /* Since mirror_forget_changes(). */
    ARRAY(mirror_tile *) changed_tiles;
    bool layout_changed, probes_changed, warnings_changed;
} mirror;

void mirror_free(mirror *light);

/* Takes in a poll's reply. */
status mirror_apply(mirror *light, const msgpack_object *update, error *err);
void mirror_mark_tile(mirror *light, mirror_tile *held);
void mirror_forget_changes(mirror *light);

/* NULL for a tile that is all zero. `x` and `y` are in tiles. */
const bake_tile *mirror_tile_at(const mirror *light, uint32_t page, uint32_t layer, uint32_t x, uint32_t y);
/* Writes one layer of a page of the layout as width * height RGBA floats, scaled, first row on top. */
void mirror_read_page(const mirror *light, uint32_t page, uint32_t layer, float *texels);
/* NULL stands for a probe that is all zero. The grid must have the probe. */
const bake_probe *mirror_probe_at(const mirror *light, uint32_t grid_slot, uint32_t style, uint32_t index);
/* How many of a block's probes its grid has. */
uint32_t mirror_block_size(const mirror *light, const mirror_block *block);
/* NULL if no grid has this id. */
const mirror_grid *mirror_find_grid(const mirror *light, const char *id);
