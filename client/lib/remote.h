/* Changes and reads a resident scene. These calls block, and ride out a restart. */
#pragma once

#include "client/lib/connection.h"
#include "client/lib/transaction.h"

/* A name that no other client's scene has, for one that is resident only during a bake. The caller frees it.
 */
char *remote_passing_name(void);

/* Makes an empty scene resident unless there is one of that name, and yields its version. */
status remote_open(connection *link, const char *name, uint64_t *version, error *err);

/* Opens a scene that the daemon closes by itself once this client has been gone for longer than its patience.
 */
status remote_open_passing(connection *link, const char *name, error *err);

/* Uploads the arrays that the daemon lacks, has the transaction applied, and yields the version that it made.
 * The transaction is sealed, and still the caller's. */
status remote_edit(connection *link, const char *name, transaction *edits, uint64_t *version, error *err);

/* Makes the resident scene equal to `target`, opening it if need be, with one transaction that holds only the
 * difference; with no difference the version stays. A refusal opens nothing. */
status remote_match(connection *link, const char *name, const scene *target, uint64_t *version, error *err);

/* Names one version of one resident scene. */
typedef struct remote_mark {
    uint64_t identity, version;
    bool has_unexported; /* it has edits that are in no file */
} remote_mark;

/* A resident scene as its edits, without their large arrays. One that is not open has none, at version 0. */
typedef struct remote_listing {
    reply answer;
    bool exists;
    remote_mark mark;
    msgpack_object_array edits;
} remote_listing;

/* These are the steps of remote_match(), for a caller that must look before it sends. */
status remote_list(connection *link, const char *name, remote_listing *resident, error *err);
void remote_listing_free(remote_listing *resident);
/* Adds the edits that make the listed scene equal to `target`. */
status remote_difference(const remote_listing *resident, const scene *target, transaction *edits, error *err);
/* Sends edits that were taken from `file`, opening the scene if need be. With no edits, `version` stays. */
status remote_send_file(connection *link, const char *name, const scene *file, transaction *edits,
                        uint64_t *version, error *err);

/* Tells the daemon that the edits up to this version are in a file, or were dropped on purpose. */
status remote_note_export(connection *link, const char *name, remote_mark mark, error *err);

/* Yields a copy of the resident scene, and its version there. The copy's slots are its own, so find its items
 * by id. Arrays that `known`, which may be NULL, holds already are shared and not downloaded. */
status remote_fetch(connection *link, const char *name, const scene *known, scene **copy, remote_mark *mark,
                    error *err);
/* Yields one array of a fetch, given its entry in the reply's `blobs`. */
status remote_download(connection *link, const struct msgpack_object *entry, blob **bytes, error *err);
