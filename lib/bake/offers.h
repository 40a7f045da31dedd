/* Pieces of raw samples that wait to be taken up, from a checkpoint or from shards. They come from outside.
 */
#pragma once

#include "bake/edit.h"
#include "base/blob.h"

typedef struct offer_list {
    ARRAY(blob *) pieces;
    uint32_t taken, ignored;
} offer_list;

/* Retains the piece, unless it is malformed. */
void offers_add(offer_list *offers, blob *piece);
uint64_t offers_size(const offer_list *offers);
/* Counts all that wait as ignored. */
void offers_drop(offer_list *offers);
void offers_free(offer_list *offers);

/* The stage that takes up one piece after another. */
bool offers_take(level *world);
