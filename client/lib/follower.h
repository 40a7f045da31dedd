/* Follows one resident scene: keeps a poll parked at the daemon, and takes its replies into a mirror. */
#pragma once

#include "client/lib/connection.h"
#include "client/lib/mirror.h"

typedef struct follower follower;

/* Tiles and probes are sent only while the light has at least `least_quality`: QUALITY_NONE to see every
 * state, QUALITY_FINAL to skip all but the last. Progress always comes. `link` must outlive the follower. */
follower *follower_create(connection *link, const char *name, bake_quality least_quality);
/* Accepts NULL. */
void follower_destroy(follower *stream);

/* From its first reply on, appends to the array what each new version changed, as a poll's `changes` has it.
 * The array must outlive the updates. */
void follower_collect_changes(follower *stream, json_t *changes);

/* The same pointer for as long as the follower lives. It changes only inside the calls below. */
mirror *follower_mirror(const follower *stream);

/* Waits up to `seconds`, which may be 0, for one reply, and takes it in. The first reply comes at once.
 * With INFINITY it rides out a restart, as the calls below do. */
status follower_update(follower *stream, double seconds, bool *updated, error *err);

/* Called after each reply of a wait. */
typedef void follower_observer(const mirror *light, void *context);

/* Blocks until the mirror holds every tile and probe of at least `quality` for `version` or a later one.
 * Version 0 stands for the scene's version at the first reply. Fails with the bake's own message if that
 * fails, and if the scene's settings stop short of `quality`. `observer` may be NULL. */
status follower_wait(follower *stream, uint64_t version, bake_quality quality, follower_observer *observer,
                     void *context, error *err);

/* Blocks until the mirror holds the light as it is now, whatever its quality. */
status follower_catch_up(follower *stream, error *err);

/* What an edit cost, from sending it to holding its light. */
typedef struct edit_cost {
    double ms;
    uint64_t tiles, bytes, rays;
} edit_cost;

/* Take a mark before sending the edit, and the cost after the wait. */
edit_cost follower_mark(const follower *stream);
edit_cost follower_cost_since(const follower *stream, edit_cost mark);
