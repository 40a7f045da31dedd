/* The scheduler's threads share the device between scenes, in short steps. These calls come from the loop,
 * and only scheduler_destroy() waits for a step to end. */
#pragma once

#include "daemon/common/options.h"
#include "daemon/common/rate.h"
#include "daemon/streams/stream.h"

#include <uv.h>

/* One thread works at a time, and the next joins in only while the others are held up in long steps. */
#define SCHEDULER_WORKERS 8

typedef struct scheduler scheduler;
/* A job is the baking of one scene. */
typedef struct job job;

typedef struct scheduler_report {
    uint64_t memory_limit, memory_used; /* Memory is counted in bytes on the device. */
    uint64_t parked_bytes;              /* This is the size of the evicted scenes' samples on the host. */
    uint64_t evictions, device_failures;
    rate versions, rays, busy_microseconds;
    double longest_turn; /* The oldest turn that is under way has lasted this many seconds. */
} scheduler_report;

typedef struct job_report {
    double busy_seconds; /* The job has had this much of the device's time. */
    uint64_t memory;     /* Memory is counted in bytes on the device. */
    /* The job has left the device, and will come back when it has work and there is room. */
    bool is_away;
    bake_profile profile;
} job_report;

/* `published` is signalled whenever a stream has something new. */
scheduler *scheduler_create(device *compute, uv_async_t *published, const logger *log);
/* Every job must have been closed. */
void scheduler_destroy(scheduler *work);
/* Call it before the first job, and whenever the quotas change. */
void scheduler_set_quotas(scheduler *work, const quotas *most);
scheduler_report scheduler_describe(scheduler *work);
/* Has each worker keep the identity of the job that it is working on, or 0, in its own one of the slots. */
void scheduler_show_activity(scheduler *work, _Atomic uint64_t slots[SCHEDULER_WORKERS]);
/* Refuses a version that the host plainly has no memory to lay out. `before` may be NULL. */
status scheduler_check_memory(scheduler *work, const scene *next, const scene *before, error *err);

/* The name is for the log. */
job *job_open(scheduler *work, const char *name, uint64_t identity);
/* The job and its stream are destroyed later, after its visits. */
void job_close(job *task);
stream *job_stream(const job *task);
job_report job_describe(const job *task);

/* Replaces any version that is still waiting. `watched` says that a client is waiting for previews. */
void job_set_scene(job *task, const scene *snapshot, bool watched);
/* Notes that a client wants unfinished light until then, by clock_seconds(). */
void job_note_watcher(job *task, double until);
/* What the camera sees is refined first. NULL means no preference. */
void job_set_camera(job *task, const bake_camera *camera);
void job_set_paused(job *task, bool paused);

typedef void job_visitor(void *context, job *task);
/* Has `visit` called once, off the loop and before the job's next step, even if the job is paused. Visits
 * keep their order, and one may ask for another. */
void job_visit(job *task, job_visitor *visit, void *context);

/* Only a visitor may call these. They work as baker_save_samples() and baker_offer_samples() do, even while
 * the scene is off the device. */
blob *job_save_samples(job *task, uint64_t *cursor);
void job_import_samples(job *task, blob *chunk);
baker *job_baker(const job *task);
