/* Serves the requests for raw samples. A worker does the work between two of the job's steps, and the loop
 * sends the reply. */
#pragma once

#include "daemon/sockets/server.h"

typedef struct service service;
typedef struct open_scene open_scene;

/* Workers leave finished requests here for the loop to answer. */
typedef struct sample_desk {
    uv_mutex_t lock;
    ARRAY(struct sample_errand *) served;
} sample_desk;

/* This counts the chunks that were sent to one scene and may not have been imported yet. */
typedef struct sample_backlog {
    uint64_t bytes;
    uint64_t cleared_at; /* The backlog is empty once the baker has dealt with this many chunks. */
} sample_backlog;

void samples_start(service *state);
/* Call it after the scheduler has been destroyed. */
void samples_stop(service *state);

/* Unless they fail, these answer the call later. */
status samples_get(service *state, open_scene *subject, exchange *call, const msgpack_object *request,
                   error *err);
status samples_put(service *state, open_scene *subject, exchange *call, const msgpack_object *request,
                   error *err);
/* Answers the requests that the workers have finished. */
void samples_review(service *state);
