/* The requests of the editor's page that `lumel view` answers itself, since the daemon opens no files and a
 * browser should not repeat the client's code. docs/editor.md lists them. */
#pragma once

#include "client/cli/job.h"

/* What the editor shows. */
typedef struct view_subject {
    job *task;
    const char *name;  /* of the resident scene */
    bool is_temporary; /* it was opened from a file, and goes when the editor does */
} view_subject;

typedef struct view_call {
    const view_subject *subject;
    connection *link; /* to use in place of the job's, which may change */
    const msgpack_object *request;
    writer answer; /* an open map; nothing is added to it on failure */
} view_call;

typedef status view_handler(view_call *call, error *err);

/* NULL if the request is for the daemon. */
view_handler *view_handler_for(const msgpack_object *request);
