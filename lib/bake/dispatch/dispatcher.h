/* Cuts work into batches of jobs, each of which keeps the device busy for about one time slice. Launches stay
 * short that way, so an edit never waits long and no display's watchdog trips. */
#pragma once

#include "device/workspace.h"

/* The cost of a job that starts from nothing, where one that only follows an edit costs 1. */
#define WHOLE_JOB_COST 8

#define NO_KERNEL KERNEL_COUNT

typedef struct dispatcher dispatcher;

/* The first items of a buffer, and their place on the host. */
typedef struct batch_output {
    buffer_name buffer;
    size_t count;
    void *items;
} batch_output;

/* The jobs of one launch. */
typedef struct batch {
    dispatcher *owner;
    workspace *space;
    batch_output fetched;
    kernel_name kernel;
    byte_array jobs; /* of the kernel's own job type */
    size_t count;
    double cost;       /* of all its jobs */
    double busy_items; /* as many of its work-items as are likely to trace rays */
    size_t items;      /* its work-items on a GPU, or the paths of a pooled kernel */
    /* Fewer items than the least would take no less time, and fewer than are full leave the device part idle.
     */
    size_t least_items, full_items, most_items;
} batch;

struct dispatcher {
    const device_info *device;
    double slice;                        /* the seconds that a launch should take */
    double seconds_a_cost[KERNEL_COUNT]; /* as measured; 0 before a kernel's first launch */
    double latencies[KERNEL_COUNT];      /* seconds: what even a small launch has lately taken */
    uint64_t rays, largest_launch;       /* the rays of all launches, and the most of any one */
    batch current;
};

void dispatcher_free(dispatcher *dispatch);
/* Returns a number of jobs that keeps the device busy even if they differ in cost. */
size_t dispatcher_ample_jobs(const dispatcher *dispatch, kernel_name kernel);

/* Returns an empty batch for a kernel and a layer's buffers. It lasts until the next one is begun. */
batch *batch_begin(dispatcher *dispatch, workspace *space, kernel_name kernel);
bool batch_has_room(const batch *work);
/* For a job of a pooled kernel, returns the number of the first of its paths. */
word batch_number_paths(batch *work, uint32_t count);

void batch_add(batch *work, double cost, const void *job, size_t size);
#define BATCH_ADD(work, cost, type, ...) batch_add(work, cost, &(type){__VA_ARGS__}, sizeof(type))

/* Launches the batch, waits for its results, and learns what a job costs. */
void batch_run(batch *work);
/* The same, but a second kernel follows over the same jobs. */
void batch_run_then(batch *work, kernel_name second);
/* The same, for a list of kernels over the same jobs, among which NO_KERNEL is skipped. */
void batch_run_each(batch *work, const kernel_name *kernels, size_t count);
/* The same, for kernels that are told of a sweep. */
void batch_run_in_sweep(batch *work, const kernel_name *kernels, size_t count, sweep_record sweep);
/* Has the first `count` items of a buffer read back with the batch's results, in the same wait. */
void batch_fetch(batch *work, buffer_name buffer, size_t count, void *items);

/* The steps of batch_run(), for any number of launches with one wait. */
void batch_send(batch *work);
void batch_launch(batch *work, kernel_name kernel, sweep_record sweep);
void batch_collect(batch *work);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `job` */
#define EACH_JOB(type, job, work)                                                                            \
    for (type *job = (type *)(work)->jobs.items, *job##_end = job + (work)->count; job != job##_end; job++)
/* NOLINTEND(bugprone-macro-parentheses) */
