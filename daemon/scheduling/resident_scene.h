/* A resident scene owns one scene's baker. It can leave the device and come back with its samples, and it
 * starts again after the device has failed. One thread at a time may use it. */
#pragma once

#include "daemon/streams/stream.h"

/* This says whether the host has the memory to lay out the latest version. */
typedef enum admission {
    ADMISSION_GRANTED,
    ADMISSION_PENDING,
    ADMISSION_REFUSED, /* The baker is not stepped until there is another version. */
} admission;

typedef struct resident_scene {
    baker *baker;
    stream *feed;
    scene *latest;  /* This is the newest version that it was given. */
    scene *sampled; /* This is the version that its samples are for. */
    admission admission;
    bool is_away;
    bool owes_light;   /* It is off the device, and `latest` has yet to be baked. */
    bool is_returning; /* `latest` is not given to the baker until the samples have been restored. */
    int failures;      /* This counts the device's failures on this version. */
} resident_scene;

typedef enum step_outcome {
    STEP_QUIET,
    STEP_PUBLISHED,   /* The stream has something new. */
    STEP_REFUSED,     /* The version cannot be baked. */
    STEP_INTERRUPTED, /* The device failed, and all that it held of this scene is lost. */
} step_outcome;

void resident_scene_start(resident_scene *resident, device *compute);
void resident_scene_free(resident_scene *resident);

void resident_scene_set_scene(resident_scene *resident, const scene *snapshot);
bool resident_scene_has_work(const resident_scene *resident);
bool resident_scene_is_urgent(const resident_scene *resident);

/* Takes one step, after returning to the device if need be. A failure is not published, so follow it with one
 * of the next two calls. */
step_outcome resident_scene_step(resident_scene *resident, double seconds, bake_progress *progress,
                                 error *err);
void resident_scene_retry(resident_scene *resident);
void resident_scene_give_up(resident_scene *resident, uint64_t version, const error *failure);

/* Frees the scene's memory on the device, and keeps its published light. Yields false if its samples were
 * dropped because they take more than `allowance` bytes. */
bool resident_scene_leave(resident_scene *resident, uint64_t allowance);

/* Calls baker_offer_samples(), and makes an evicted scene return to the device. */
void resident_scene_import_samples(resident_scene *resident, blob *chunk);
