/* A chunk of raw samples, as stores and shards keep it: a header, then `count` records. For blocks, the
 * SAVED_FLOATS of each of their texels follow, and then the path states. All numbers are little-endian. */
#pragma once

#include "bake/integrator/integrator.h"
#include "base/blob.h"

#define CHUNK_MAGIC 0x4c504d53U /* "SMPL" */
/* Chunks of another format are ignored. It is also raised when older samples may hold wrong light: those of
 * format 1 missed small sources. */
#define CHUNK_FORMAT 3
#define CHUNK_MOST_RECORDS 1024U

enum {
    CHUNK_BLOCKS,
    CHUNK_BLOCKS_WITH_EXTRAS,
    CHUNK_PROBES,
};

typedef struct chunk_header {
    word magic, format;
    content_hash content; /* of the scene */
    content_hash style;   /* of its name */
    word kind, count;
    word grid; /* for probes: the grid's slot */
    union {
        word first;       /* for probes: the first one's place in the grid's baked range */
        word state_count; /* for blocks */
    };
} chunk_header;

typedef struct chunk_block {
    content_hash unwrap;
    word object, block; /* a slot, and a place among its blocks */
    word samples[TERM_COUNT];
    float noise[TERM_COUNT];
} chunk_block;

/* What a block's paths have found out, beyond their mean. Only a block that is unfinished or unexplained has
 * one. With it, a bake that resumes takes the same paths as one that never stopped. */
typedef struct chunk_path_state {
    word record; /* the block's place in the chunk */
    word learnt_samples, is_unexplained;
    film_history history;
} chunk_path_state;

typedef struct chunk_probe {
    word passes;
    float noise;
    probe_light mean;
    float imbalance[SH_COUNT];
} chunk_probe;

_Static_assert(sizeof(chunk_header) == 56 && sizeof(chunk_block) == 40 && sizeof(chunk_probe) == 264 &&
                   sizeof(chunk_path_state) == 1552,
               "these are stored, so a change needs a new format");

static inline size_t chunk_float_count(const chunk_header *header)
{
    size_t a_block = (size_t)LANES * SAVED_FLOATS(header->kind == CHUNK_BLOCKS_WITH_EXTRAS);
    return header->kind == CHUNK_PROBES ? 0 : header->count * a_block;
}

static inline size_t chunk_size(const chunk_header *header)
{
    if (header->kind == CHUNK_PROBES)
        return sizeof *header + header->count * sizeof(chunk_probe);
    return sizeof *header + header->count * sizeof(chunk_block) + chunk_float_count(header) * sizeof(float) +
           header->state_count * sizeof(chunk_path_state);
}

/* What a chunk must have been sampled for, to serve the scene that is on the device. */
typedef struct chunk_identity {
    const device_scene *scene;
    word edit;                /* the version that the fingerprint was taken of; 0 for none */
    content_hash fingerprint; /* of all that its samples depend on */
} chunk_identity;

/* Returns the header of a chunk of a film's style, with no records yet. */
chunk_header chunk_header_make(chunk_identity *identity, const film *light, bool of_probes);
