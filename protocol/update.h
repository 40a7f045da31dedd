/* The parts of a poll's reply that both ends must agree on. */
#pragma once

#include "atlas/layout.h"
#include "protocol/protocol.h"
#include "scene/result.h"

/* Writes what a client lacks of a layout: the pages, the object slots whose entry in `stamps` is above
 * `since`, and those of their unwraps that no other object has. It borrows from the layout. */
void write_layout(writer *out, const char *key, const layout *current, const uint64_t *stamps,
                  uint64_t since);
/* Yields `previous`, which may be NULL, with those changes made. */
status read_layout(const msgpack_object *value, const layout *previous, layout **next, error *err);

/* Which tile is meant. */
typedef struct tile_place {
    uint32_t page, layer;
    uint32_t x, y; /* in tiles */
} tile_place;

/* `tile` is borrowed; NULL stands for one of zeros, which is written without its texels. */
void write_tile(writer *out, tile_place place, const bake_tile *tile, uint64_t version);

void write_progress(writer *out, const char *key, const bake_progress *progress);
bake_progress read_progress(const msgpack_object *value);
/* QUALITY_NONE unless the value names another. */
bake_quality read_quality(const msgpack_object *value);

/* These name a tile, and a block of probes, in a hash_map. */
content_hash tile_key(tile_place place);
content_hash probe_block_key(uint32_t grid_slot, uint32_t style, uint32_t start);
