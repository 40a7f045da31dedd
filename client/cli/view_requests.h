/* The requests of the editor's page that `lumel view` answers itself, since the daemon opens no files and a
 * browser should not repeat the client's code. docs/editor.md lists them. */
#pragma once

#include "client/cli/view_file.h"

/* What the editor shows. */
typedef struct view_subject {
    job *task;
    const char *name;        /* of the resident scene */
    const viewed_file *file; /* that it was opened from, or NULL */
} view_subject;

typedef struct view_call {
    const view_subject *subject;
    connection *link; /* to use in place of the job's, which may change */
    const atomic_bool *is_stopping;
    const msgpack_object *request;
    writer answer; /* an open map; nothing is added to it on failure */
} view_call;

typedef status view_handler(view_call *call, error *err);

/* NULL if the request is for the daemon. */
view_handler *view_handler_for(const msgpack_object *request);
