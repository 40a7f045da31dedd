/* The light of each style that is in use. All styles share the geometry, its texels and its patches' links.
 */
#pragma once

#include "bake/cache.h"
#include "bake/probes.h"
#include "bake/refine.h"
#include "bake/sheets.h"

struct layer {
    uint32_t style;
    bank *buffers;
    ARRAY(light_record) lights; /* as on the device: suns, lamps, suspects */
    word sun_count, light_count, suspect_count, audited_count;
    bool has_far_lamps, has_emitters;
    sheet_table sheets;
    cache_table cache;
    probe_table probes;
    refine_queues refine;

    /* What the version that is being previewed calls for. */
    bool drops_all;    /* no sample is kept */
    bool relights_all; /* too many lights changed to follow each */
    word group_flags;  /* for every group */

    bool is_unsettled;  /* a preview has left small changes out */
    bool has_new_light; /* the probes have yet to look at it */
    ARRAY(box)
    dropped; /* hold the blocks that have lost their bounce since the last settling, the blind apart */
    id_queue let_off; /* blocks that a preview has reviewed leniently */
    job_set relit;    /* blocks whose direct light has changed */
    job_set reviewed; /* blocks whose bounced light may have */
};

/* By style, and the static one is always the first. */
typedef ARRAY(layer *) layer_array;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `name` */
#define EACH_LAYER(name, world)                                                                              \
    for (layer **name##_at = (world)->layers.items, *name;                                                   \
         name##_at != (world)->layers.items + (world)->layers.count && (name = *name##_at); name##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Marks, by number, the styles of a scene's lights and emitting materials, and the static one. */
void layers_mark_styles(const scene *snapshot, byte_array *is_used);
/* Makes a layer for each style that has come into use, and drops those that have gone out of it. */
void layers_update(level *world);
void layers_free(level *world);
/* NULL if the style is not in use. */
layer *layers_find(const level *world, uint32_t style);
