/* What is behind the public API's session. */
#pragma once

#include "client/lib/follower.h"
#include "client/lib/outbox.h"
#include "lumel.h"

struct lumel_session {
    char *name;
    connection *link;
    outbox *queue;
    follower *stream;
    const mirror *light;

    /* The daemon forgets it when it restarts. */
    struct {
        float position[3], direction[3], field;
        bool is_set;
        uint64_t reset_count; /* the mirror's, when it was last sent */
    } camera;

    /* What has been reported already. */
    status stream_status;
    uint64_t failed_version;
    ARRAY(layout_size) page_sizes;
    uint64_t block_serials[2]; /* the mirror's, when changes were taken the time before last, and last */

    ARRAY(lumel_rectangle) rectangles;
};

/* Yields the public form of a status, and copies the message of a failure unless `reported` is NULL. */
lumel_status session_report(status result, const error *err, lumel_error *reported);
