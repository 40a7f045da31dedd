/* The edit vocabulary: applies edits to a draft, and writes items as edits. */
#pragma once

#include "base/hash_map.h"
#include "protocol/reader.h"
#include "protocol/writer.h"
#include "scene/fields.h"
#include "scene/scene.h"

/* Applies one edit or an array of them. `blobs` holds, by hash, the arrays that they may name. After a
 * failure the draft is only fit to be abandoned. */
status edits_apply(const msgpack_object *edits, const hash_map *blobs, scene_draft *draft, error *err);

/* Applies them as one transaction to `base`, or to an empty scene if that is NULL. */
status edits_commit(const msgpack_object *edits, const hash_map *blobs, const scene *base, scene **next,
                    error *err);

/* Applies an edit that edit_write_item() wrote to a draft that lacks the item, which gets this slot. */
status edit_apply_in_slot(const msgpack_object *edit, uint64_t slot, const hash_map *blobs,
                          scene_draft *draft, error *err);

/* The edits of a transaction, which is one edit or an array of them. */
msgpack_object_array edits_list(const msgpack_object *edits);
/* True if the edit has that member, and it is not nil. */
bool edit_gives(const msgpack_object *edit, const char *key);
/* Sets the fields that the edit names. */
status edit_read_fields(const msgpack_object *edit, const hash_map *blobs, scene_item *item, error *err);
/* The kind of item that an edit's op names, and whether it removes one. */
status edit_read_op(const msgpack_object *edit, scene_kind *kind, bool *removes, error *err);

/* Sets a field, other than a record, from a value that is not nil, and checks it. */
status field_read(const field *entry, void *record, const msgpack_object *value, const hash_map *blobs,
                  error *err);

/* Arrays up to this size are cheaper to send than to ask about. */
#define INLINE_BLOB_BYTES 4096

typedef struct edit_writer {
    writer *out;
    hash_map *blobs;     /* gains, and retains, each array that is written by its hash */
    size_t inline_bytes; /* larger arrays are written by their hash */
} edit_writer;

/* Writes the edit that makes an item equal to this one, whatever it was. Equal items give equal bytes. */
void edit_write_item(const edit_writer *edits, const scene_item *item);
void edit_write_removal(writer *out, scene_kind kind, const char *id);
void edit_write_blob(const edit_writer *edits, const char *key, blob *bytes);
/* Writes an array with an edit for every item. */
void edits_write_scene(const edit_writer *edits, const char *key, const scene *snapshot);

/* A hash_map of blobs holds a reference to each. */
void blob_map_add(hash_map *blobs, blob *bytes);
void blob_map_add_scene(hash_map *blobs, const scene *snapshot);
void blob_map_free(hash_map *blobs);
