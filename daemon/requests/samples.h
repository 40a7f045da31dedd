/* The requests for raw samples. A job's own thread serves them, between two steps, and the loop answers. */
#pragma once

#include "daemon/sockets/server.h"

typedef struct service service;
typedef struct open_scene open_scene;

/* Of the daemon. */
typedef struct sample_desk {
    uv_mutex_t lock;
    ARRAY(struct sample_errand *) served;
} sample_desk;

/* Of one scene: the chunks that were put, and may still wait to be taken up. */
typedef struct sample_backlog {
    uint64_t bytes;
    uint64_t cleared_at; /* when the baker has dealt with this many chunks */
} sample_backlog;

void samples_start(service *state);
/* After the scheduler has gone. */
void samples_stop(service *state);

/* Unless they fail, these answer the call later. */
status samples_get(service *state, open_scene *subject, exchange *call, const msgpack_object *request,
                   error *err);
status samples_put(service *state, open_scene *subject, exchange *call, const msgpack_object *request,
                   error *err);
/* Answers those that have been served. */
void samples_review(service *state);
