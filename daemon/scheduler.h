/* The device's thread, which shares its time between scenes in short steps. These calls come from the loop,
 * and none but scheduler_destroy() waits for a step to end. */
#pragma once

#include "daemon/stream.h"

#include <uv.h>

typedef struct scheduler scheduler;
/* The baking of one scene. */
typedef struct job job;

/* `published` is signalled whenever a stream has something new. */
scheduler *scheduler_create(device *compute, uv_async_t *published);
/* Every job must have been closed. */
void scheduler_destroy(scheduler *work);

job *job_open(scheduler *work);
/* The job and its stream are destroyed later, on the device's thread. */
void job_close(job *task);
stream *job_stream(const job *task);

/* Replaces any version that is still waiting. `watched` says that a client is waiting for previews. */
void job_set_scene(job *task, const scene *snapshot, bool watched);
/* NULL: no preference. */
void job_set_camera(job *task, const bake_camera *camera);
void job_set_paused(job *task, bool paused);
/* The device's time that the job has had. */
double job_busy_seconds(const job *task);
