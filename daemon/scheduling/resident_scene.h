/* One scene's stay on the device: its baker, which can leave and come back with its samples, and which starts
 * again after the device has failed. One thread at a time may use it. */
#pragma once

#include "daemon/streams/stream.h"

/* Whether the host has the memory to lay out the latest version. */
typedef enum admission {
    ADMISSION_GRANTED,
    ADMISSION_PENDING,
    ADMISSION_REFUSED, /* The baker is not stepped until there is another version. */
} admission;

typedef struct resident_scene {
    baker *baker;
    stream *feed;
    scene *latest;  /* the newest version that it was given */
    scene *sampled; /* the version that its samples are for */
    admission admission;
    bool is_away;
    bool owes_light;   /* away, with `latest` still to bake */
    bool is_returning; /* `latest` waits until the samples are back in */
    int failures;      /* of the device, on this version */
} resident_scene;

typedef enum step_outcome {
    STEP_QUIET,
    STEP_PUBLISHED,   /* the stream has something new */
    STEP_REFUSED,     /* the version cannot be baked */
    STEP_INTERRUPTED, /* the device failed, and all that it held of this scene is lost */
} step_outcome;

void resident_scene_start(resident_scene *resident, device *compute);
void resident_scene_free(resident_scene *resident);

void resident_scene_set_scene(resident_scene *resident, const scene *snapshot);
bool resident_scene_has_work(const resident_scene *resident);
bool resident_scene_is_urgent(const resident_scene *resident);

/* Comes back to the device first, if need be. Failures are not published: follow one with either of the next
 * two calls. */
step_outcome resident_scene_step(resident_scene *resident, double seconds, bake_progress *progress,
                                 error *err);
void resident_scene_retry(resident_scene *resident);
void resident_scene_give_up(resident_scene *resident, uint64_t version, const error *failure);

/* Frees its memory on the device. Its published light stays. False if its samples were dropped, because they
 * are more than `allowance` bytes. */
bool resident_scene_leave(resident_scene *resident, uint64_t allowance);

/* As baker_import_samples(), and brings it back to the device. */
void resident_scene_import_samples(resident_scene *resident, blob *chunk);
