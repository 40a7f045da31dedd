/* Changes and reads a resident scene. These calls block, and ride out a restart. */
#pragma once

#include "client/lib/connection.h"
#include "client/lib/transaction.h"

/* A name that no other client's scene has, for one that is resident only during a bake. The caller frees it.
 */
char *remote_passing_name(void);

/* Makes an empty scene resident unless there is one of that name, and yields its version. */
status remote_open(connection *link, const char *name, uint64_t *version, error *err);

/* Uploads the arrays that the daemon lacks, has the transaction applied, and yields the version that it made.
 * The transaction is sealed, and still the caller's. */
status remote_edit(connection *link, const char *name, transaction *edits, uint64_t *version, error *err);

/* Makes the resident scene equal to `target`, opening it if need be, with one transaction that holds only the
 * difference; with no difference the version stays. A refusal opens nothing. */
status remote_match(connection *link, const char *name, const scene *target, uint64_t *version,
                    size_t *edit_count, error *err);

/* Yields a copy of the resident scene, and its version there. The copy's slots are its own, so find its items
 * by id. Arrays that `known`, which may be NULL, holds already are shared and not downloaded. */
status remote_fetch(connection *link, const char *name, const scene *known, scene **copy, uint64_t *version,
                    error *err);
