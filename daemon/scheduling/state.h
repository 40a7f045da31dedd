/* The scheduler's files share this state. One lock guards all of it but the resident scenes, each of which
 * belongs to the thread that has taken its job. */
#pragma once

#include "daemon/scheduling/policy.h"
#include "daemon/scheduling/resident_scene.h"
#include "daemon/scheduling/scheduler.h"

/* The loop leaves these orders for a job. */
typedef struct job_orders {
    scene *snapshot; /* It is NULL if there is no new version. */
    bake_camera camera;
    bool has_camera, camera_changed;
} job_orders;

typedef struct visit {
    job_visitor *call;
    void *context;
} visit;

typedef ARRAY(visit) visit_array;

struct job {
    scheduler *work;
    char *name;
    uint64_t identity;
    resident_scene resident;

    job_orders orders;
    visit_array visits;
    bool watched, paused, closed;
    double watched_until; /* A client may be waiting for unfinished light until this time. */
    bool is_wanted;       /* A client has asked for its light since it left the device. */

    bool is_taken;
    bool is_making_room; /* It is evicting others in the middle of its step, and no other turn may begin. */
    policy_entry entry;
    /* These three describe the resident scene as it was when the job was last given back. */
    bool has_work;
    job_report report;
    uint64_t parked_bytes;

    uint64_t footprint; /* It held this many bytes when it left the device. */
    /* If its last step could not make room, it needed this many bytes. Otherwise this is 0. */
    uint64_t lacked_room_for;
    uint64_t previewed_version, total_rays;
    error logged_failure;
};

typedef struct worker {
    scheduler *work;
    uv_thread_t thread;
    uv_cond_t woken;
    job *task;         /* This is the job whose turn the worker is taking. */
    double busy_since; /* It is 0 while the worker is free. */
} worker;

struct scheduler {
    device *compute;
    uv_async_t *published;
    const logger *log;

    uv_mutex_t lock;
    uv_cond_t job_given_back;
    worker workers[SCHEDULER_WORKERS];
    ARRAY(job *) jobs;
    scheduling_policy policy;
    quotas most;
    scheduler_report report;
    double measured_at;         /* The device's limit was last fitted to the host's memory at this time. */
    _Atomic uint64_t *activity; /* These are the slots of scheduler_show_activity(), or NULL. */
    bool needs_kernels, needs_reconnection, stopping;
};

/* The calls below need the lock. Those that do work release it meanwhile. */

/* Yields the only worker that may begin a turn, or NULL if all are busy. */
worker *scheduler_first_free(scheduler *work);
/* Wakes a free worker to look for work. */
void scheduler_wake(scheduler *work);
/* Taking a job releases the lock, and gives the caller its resident scene until the job is given back. */
void job_take(job *task);
void job_give_back(job *task);

/* These are in job_turn.c. */
bool job_has_orders(const job *task);
void job_follow_orders(job *task);
void job_receive_visits(job *task);
void job_step(job *task);
void job_destroy(job *task);

/* These are in memory_budget.c. */

/* Fits the device's limit to the quota and to the memory that the host has left. */
void budget_measure(scheduler *work);
/* Does the same, unless that was done a moment ago. */
void budget_refresh(scheduler *work);
/* Makes room on the host for the job's latest version, or refuses it. */
status budget_admit(job *task, error *err);

/* These are in eviction.c. */

/* Yields false if the job is off the device, and must wait for others to make room. */
bool eviction_has_room_for(const job *task, double now);
void eviction_make_room_for(job *task);
/* Evicts other jobs to free this many bytes, unless that cannot be done. */
void eviction_free_for(job *task, uint64_t bytes);
/* Makes a job wait off the device, when it lacked room but would fit alone. */
void eviction_send_to_wait(job *task);
/* Evicts every idle job, and yields whether there was one. */
bool eviction_clear_idle(scheduler *work);
/* Evicts every job that is not taken. */
void eviction_clear_all(scheduler *work);
/* This is the callback for device_on_shortage(), with the scheduler as its context. It takes the lock
 * itself. */
void eviction_relieve(void *context, uint64_t missing);
