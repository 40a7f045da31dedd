/* Serves the requests that save traffic on a network: uploads of many arrays at once, and arrays and edits
 * that are made from earlier uploads. */
#pragma once

#include "daemon/requests/blob_store.h"
#include "protocol/reader.h"
#include "protocol/writer.h"
#include "scene/scene.h"

status reuse_upload_many(blob_store *store, const msgpack_object *request, error *err);
status reuse_assemble(blob_store *store, const msgpack_object *request, writer *answer, error *err);

/* As edits_commit(), for the request's "edits" or else for the upload that its "edits_hash" names. */
status reuse_commit_edits(blob_store *store, const msgpack_object *request, const scene *base, scene **next,
                          error *err);
/* Keeps the uploads of a scene that is being closed, for the next time that it is opened. */
void reuse_keep_scene(blob_store *store, const scene *snapshot);
