/* Brings a new reading of a scene file into a resident scene that has been edited since the last one. Scenes
 * are compared as the edits that `fetch` lists, so no large array is downloaded. */
#pragma once

#include "client/lib/transaction.h"
#include "protocol/reader.h"

typedef struct three_way {
    msgpack_object_array earlier;  /* the last reading */
    msgpack_object_array resident; /* that reading, with the edits since */
    const scene *file;             /* the new reading */
    bool file_wins;                /* where both changed the same field; otherwise the edit stays */
    bool keeps_source;             /* the resident scene's copy of the file is still good */
    bool keeps_assets;             /* no image, material or mesh is removed, since an edit may use it */
} three_way;

/* The edits that carry the file's changes over, for the caller to destroy. `conflicts` gains a text such as
 * `object "crate"` for each item in which both changed the same field. */
transaction *three_way_merge(const three_way *sides, text_array *conflicts);

/* A scene's edits, as `fetch` would list them. */
typedef struct scene_listing {
    writer packed;
    message parsed; /* its root is the array */
} scene_listing;

/* It is to be freed even after a failure. */
status scene_listing_make(const scene *snapshot, scene_listing *listing, error *err);
void scene_listing_free(scene_listing *listing);
