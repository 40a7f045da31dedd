/* A transaction as a client builds it: edits in their wire form, and the large arrays that they name. */
#pragma once

#include "base/hash_map.h"
#include "protocol/writer.h"
#include "scene/scene.h"

#include <jansson.h>

typedef struct lumel_transaction {
    writer edits; /* an array that is still open */
    hash_map blobs;
    size_t edit_count;
    bool is_conditional; /* it is refused unless the scene is at `if_version` */
    uint64_t if_version;
    bool is_from_file; /* it only repeats what a file holds, so it is no unexported edit */
    bool wants_advice; /* sending or applying it then fills `warnings`; see protocol/edits_advice.h */
    text_array warnings;
} transaction;

transaction *transaction_create(void);
/* Accepts NULL. */
void transaction_destroy(transaction *edits);

void transaction_require_version(transaction *edits, uint64_t version);

/* Ends the last edit, and yields the writer for one more. */
writer *transaction_next_edit(transaction *edits);
/* Starts an edit's map, with its op and, unless NULL, its id. It ends where the next edit starts. */
void transaction_begin_edit(transaction *edits, const char *op, const char *id);
/* Writes a bulk array as the value of a field: in place if it is small, else by its hash. */
void transaction_write_blob(transaction *edits, const char *key, blob *bytes);

/* Adds one edit or an array of them. They are checked when they are applied. File names must have been turned
 * into data: `"profile": {"rows", "columns", "candela": transaction_attach(...)}`, and for a `map` or an
 * `image` the id of an image, which transaction_set_item() can add to the same transaction. */
void transaction_add_json(transaction *edits, json_t *edit);
/* Retains `bytes`, and yields a new JSON value that stands for them in this transaction's edits. */
json_t *transaction_attach(transaction *edits, blob *bytes);

/* Adds the edit that makes the scene's item of this kind and id equal to `item`. */
void transaction_set_item(transaction *edits, const void *item);

/* Ends the array of edits, and yields its bytes. Nothing can be added afterwards. */
const writer *transaction_seal(transaction *edits);
/* Seals the transaction, and applies it to a local draft just as the daemon would. */
status transaction_apply(transaction *edits, scene_draft *draft, error *err);
