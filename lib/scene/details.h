/* Lower levels of detail are seen by nothing, so they are moved, copied and removed with the object that they
 * stand for. Each function that takes a draft looks through all of its objects. */
#pragma once

#include "base/array.h"
#include "base/hash_map.h"
#include "scene/scene.h"

/* The objects that a transaction has placed so far. Zeroed, it is empty. */
typedef struct object_moves {
    hash_map by_id; /* a place in `origins` */
    ARRAY(affine) origins;
} object_moves;

/* Call this before the pose changes. The object's own details will follow it. */
void object_moves_add(object_moves *moves, const scene_object *object);
/* The object has been put where it is meant to be, so it follows nothing. */
void object_moves_pin(object_moves *moves, const char *id);
void object_moves_free(object_moves *moves);

/* Moves the details that are not pinned as their objects have moved, and empties `moves`. */
void details_follow(scene_draft *draft, object_moves *moves);
/* Gives the object `copy` a copy of each of the original's details. */
status details_copy(scene_draft *draft, const char *original, const char *copy, error *err);
/* Removes the details of these objects. */
void details_remove(scene_draft *draft, const text_array *ids);
