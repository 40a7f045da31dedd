/* Lower levels of detail are seen by nothing, so they are moved, copied and removed with the object that they
 * stand for. The base version has an index of them, and a transaction adds one of those that it changes. */
#pragma once

#include "base/array.h"
#include "base/hash_map.h"
#include "scene/scene.h"

typedef struct object_move {
    char *id;
    affine origin;
} object_move;

/* What one transaction has done to objects so far. Only `draft` is to be set, and the rest starts as zeros.
 */
typedef struct detail_keeper {
    scene_draft *draft;
    ARRAY(object_move) moves; /* those that the details have yet to follow */
    hash_map moved, pinned;   /* sets of ids */
    bool has_index;
    hash_map slots;   /* by an object's id: an index_array of the slots that have held its details */
    hash_map indexed; /* the set of those pairs of an id and a slot */
    uint64_t work;    /* in items looked through, since the caller last reset it */
} detail_keeper;

/* Call this before the pose changes. The object's own details will follow it. */
void details_note_move(detail_keeper *keeper, const scene_object *object);
/* Call this after the object's `lod_of` may have changed. */
void details_note_object(detail_keeper *keeper, const char *id);
/* The object has been put where it is meant to be, so it follows nothing for the rest of the transaction. */
void details_pin(detail_keeper *keeper, const char *id);

/* Moves the details as their objects have moved since the last call, unless they have moved themselves. */
void details_follow(detail_keeper *keeper);
/* Gives the object `copy` a copy of each of the original's details. */
status details_copy(detail_keeper *keeper, const char *original, const char *copy, error *err);
void details_remove(detail_keeper *keeper, const char *id);
void detail_keeper_free(detail_keeper *keeper);
