/* One scene's stay on the device: its baker, which can leave and come back with its samples, and which starts
 * again after the device has failed. One thread at a time may use it. */
#pragma once

#include "daemon/stream.h"

typedef struct tenant {
    baker *oven;
    stream *feed;
    scene *latest;  /* the newest version that it was given */
    scene *sampled; /* the version that its samples are for */
    bool is_away;
    bool owes_light;   /* away, with `latest` still to bake */
    bool is_returning; /* `latest` waits until the samples are back in */
    int failures;      /* of the device, on this version */
} tenant;

typedef enum step_outcome {
    STEP_QUIET,
    STEP_PUBLISHED,   /* the stream has something new */
    STEP_REFUSED,     /* the version cannot be baked */
    STEP_INTERRUPTED, /* the device failed, and all that it held of this scene is lost */
} step_outcome;

void tenant_start(tenant *guest, device *compute);
void tenant_free(tenant *guest);

void tenant_set_scene(tenant *guest, const scene *snapshot);
bool tenant_has_work(const tenant *guest);
bool tenant_is_urgent(const tenant *guest);

/* Comes back to the device first, if need be. Failures are not published: follow one with either of the next
 * two calls. */
step_outcome tenant_step(tenant *guest, double seconds, bake_progress *progress, error *err);
void tenant_retry(tenant *guest);
void tenant_give_up(tenant *guest, uint64_t version, const error *failure);

/* Frees its memory on the device. Its published light stays. False if its samples were dropped, because they
 * are more than `allowance` bytes. */
bool tenant_leave(tenant *guest, uint64_t allowance);

/* As baker_offer_samples(), and brings it back to the device. */
void tenant_offer_samples(tenant *guest, blob *piece);
