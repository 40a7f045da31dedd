/* The service holds the open scenes, their arrays, and the polls that wait on them. Only the loop's thread
 * may use it. */
#pragma once

#include "daemon/common/options.h"
#include "daemon/requests/blob_store.h"
#include "daemon/requests/changes.h"
#include "daemon/requests/checkpointer.h"
#include "daemon/requests/leases.h"
#include "daemon/requests/samples.h"
#include "daemon/requests/version_log.h"
#include "daemon/scheduling/scheduler.h"
#include "daemon/sockets/server.h"
#include "daemon/store/crash_record.h"

typedef struct open_scene {
    char *name;
    scene *latest; /* This is the newest version that is in effect. */
    job *task;
    bool paused;
    bool is_held_back;    /* It has crashed the daemon, and is baked again only after an edit or a resume. */
    double watched_until; /* Until this time, a client that was just sent a preview counts as watching. */
    ledger book;
    lease term;
    version_log history;
    checkpoint_marks marks;
    sample_backlog backlog;
} open_scene;

typedef struct parked_poll {
    exchange *call;
    open_scene *subject;
    stream_query query;
    uint64_t reader; /* The client names a series of polls with this, or gives 0. */
    bool wants_changes;
    uint64_t changes_since;
    double deadline;
} parked_poll;

typedef struct service {
    const options *settings; /* A reload changes these in place. */
    const logger *log;
    const device *compute;
    double started;
    uint64_t run; /* This random number tells this process from any other lumeld. */
    bool is_stopping;
    scheduler *work;
    crash_record *crashes; /* It is NULL without a store. */
    blob_store store;
    change_queue changes;
    checkpointer saver;
    sample_desk desk;
    ARRAY(open_scene *) scenes;
    ARRAY(parked_poll) polls; /* The oldest comes first. */
    uv_async_t published;
    uv_timer_t poll_timer, sweep_timer, lease_timer;
} service;

void service_start(service *state, uv_loop_t *loop, device *compute, const options *settings,
                   const logger *log);
/* Opens the store, unless the options ask for none, and makes its scenes resident. */
status service_recall(service *state, error *err);
/* Saves what is unsaved, and waits for the device's step to end. The loop must run once more before `state`
 * goes. */
void service_stop(service *state);

/* Call it when `settings` has changed. */
void service_reload(service *state);

/* This is a request_handler whose context is the service. */
void requests_handle(void *context, exchange *call, const msgpack_object *request);

/* Answers now if there is news, else once there is or the wait is over. */
void polls_add(service *state, exchange *call, open_scene *subject, const msgpack_object *request);
/* Answers the polls that have news, or have waited long enough. */
void polls_review(service *state);
/* True if a client is waiting for this scene's previews, or has just been sent one. */
bool polls_are_watching(const service *state, const open_scene *subject);
/* Refuses the polls that wait on a scene. */
void polls_refuse(service *state, const open_scene *subject, const error *err);
