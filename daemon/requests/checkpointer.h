/* Decides when a scene's light is saved, and when it is restored after a restart. It runs on the loop, and
 * has libuv's thread pool write one checkpoint at a time. */
#pragma once

#include "daemon/store/checkpoint.h"

typedef struct service service;
typedef struct open_scene open_scene;

typedef enum light_presence {
    LIGHT_LIVE,
    LIGHT_DORMANT, /* The light is on disk, and nobody has asked for it since the restart. */
    /* The job is restoring the saved light, even if the scene is paused or has been edited. */
    LIGHT_RETURNING,
} light_presence;

/* These record what has been saved of one scene. A new scene's are zeroed. */
typedef struct checkpoint_marks {
    light_presence presence;
    uint64_t restored_version;
    layout *saved_layout;
    bake_progress saved_progress;
    double unsaved_since, gap; /* Both are in seconds. `unsaved_since` is 0 while everything is saved. */
    uint64_t seen_version;
    double seen_at;
    double rests_until[CHECKPOINT_KIND_COUNT];
    bool is_failing;
} checkpoint_marks;

/* The daemon has one checkpointer for all its scenes. */
typedef struct checkpointer {
    state_folder folder;
    uv_timer_t timer;
    struct checkpoint_task *running; /* It is NULL while no checkpoint is being written. */
    size_t removals;
    bool is_stopping;
} checkpointer;

/* Takes over the folder. Without this call, the others do nothing. */
void checkpointer_start(service *state, state_folder folder);
/* Runs the loop until every scene's light is saved. */
void checkpointer_stop(service *state);

/* Prepares a scene that was read from the journal. An unfinished bake goes on at once, and any other stays on
 * disk until it is woken. */
void checkpointer_recall(service *state, open_scene *subject);
void checkpointer_wake(service *state, open_scene *subject);
/* Call it whenever a stream has news. */
void checkpointer_review(service *state);
/* Closes the scene's job, once no checkpoint needs it. Unless the daemon is stopping, its files go too. */
void checkpointer_close(service *state, open_scene *subject);
