/* A piece of raw samples, as stores and shards keep it: a header, then `count` records, and for blocks the
 * SAVED_FLOATS of each of their texels. All numbers are little-endian. */
#pragma once

#include "bake/sheets.h"
#include "base/blob.h"

#define PIECE_MAGIC 0x4c504d53U /* "SMPL" */
#define PIECE_FORMAT 1
#define PIECE_MOST_RECORDS 1024U

enum {
    PIECE_BLOCKS,
    PIECE_BLOCKS_WITH_EXTRAS,
    PIECE_PROBES,
};

typedef struct piece_header {
    word magic, format;
    content_hash content; /* of the scene */
    content_hash style;   /* of its name */
    word kind, count;
    word grid, first; /* for probes: the grid's slot, and the first one's place in its baked range */
} piece_header;

typedef struct piece_block {
    content_hash unwrap;
    word object, block; /* a slot, and a place among its blocks */
    word samples[TERM_COUNT];
    float noise[TERM_COUNT];
} piece_block;

typedef struct piece_probe {
    word passes;
    float noise;
    probe_light mean;
    float imbalance[SH_COUNT];
} piece_probe;

_Static_assert(sizeof(piece_header) == 56 && sizeof(piece_block) == 40 && sizeof(piece_probe) == 264,
               "these are stored, so a change needs a new format");

static inline size_t piece_float_count(const piece_header *header)
{
    size_t a_block = (size_t)LANES * SAVED_FLOATS(header->kind == PIECE_BLOCKS_WITH_EXTRAS);
    return header->kind == PIECE_PROBES ? 0 : header->count * a_block;
}

static inline size_t piece_size(const piece_header *header)
{
    size_t record = header->kind == PIECE_PROBES ? sizeof(piece_probe) : sizeof(piece_block);
    return sizeof *header + header->count * record + piece_float_count(header) * sizeof(float);
}

/* For the selected layer, with no records yet. */
piece_header piece_header_make(level *world, bool of_probes);
