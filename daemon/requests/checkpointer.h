/* Decides when a scene's light is saved, and when it is brought back after a restart. It belongs to the loop,
 * and has one checkpoint at a time written by libuv's pool. */
#pragma once

#include "daemon/store/checkpoint.h"

typedef struct service service;
typedef struct open_scene open_scene;

typedef enum light_presence {
    LIGHT_LIVE,
    LIGHT_DORMANT,   /* it is on disk, and nobody has asked for it since the restart */
    LIGHT_RETURNING, /* the job bakes what was saved, even if the scene is paused or has been edited */
} light_presence;

/* Of one scene. Zeroed, it is that of a new one. */
typedef struct checkpoint_marks {
    light_presence presence;
    uint64_t restored_version;
    layout *saved_layout;
    bake_progress saved_progress;
    double unsaved_since, gap; /* seconds; the first is 0 while all is saved */
    uint64_t seen_version;
    double seen_at;
    double rests_until[CHECKPOINT_KIND_COUNT];
    bool is_failing;
} checkpoint_marks;

/* Of the daemon. */
typedef struct checkpointer {
    state_folder folder;
    uv_timer_t timer;
    struct checkpoint_task *running; /* or NULL */
    size_t removals;
    bool is_stopping;
} checkpointer;

/* Takes over the folder. Without this call, the others do nothing. */
void checkpointer_start(service *state, state_folder folder);
/* Runs the loop until every scene's light is saved. */
void checkpointer_stop(service *state);

/* For a scene that the journal held. A bake that was under way goes on; any other waits to be woken. */
void checkpointer_recall(service *state, open_scene *subject);
void checkpointer_wake(service *state, open_scene *subject);
/* Call it whenever a stream has news. */
void checkpointer_review(service *state);
/* Closes the scene's job, once no checkpoint needs it. Unless the daemon is stopping, its files go too. */
void checkpointer_close(service *state, open_scene *subject);
