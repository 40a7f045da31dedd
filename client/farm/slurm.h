/* Hands a plan to Slurm, as a job array for its shards and a job that merges them, and watches the queue. */
#pragma once

#include "client/farm/plan.h"

/* The file in the work folder that the merge reports to, as `lumel merge --json`. */
#define SLURM_RESULT_NAME "merged.json"

/* Zeroed, it is empty. It owns all that it points to. */
typedef struct slurm_order {
    char *program;     /* lumel, as the nodes find it */
    char *directory;   /* that the other paths are relative to */
    char *work_folder; /* absolute */
    char *scene, *output;
    uint32_t shard_count;
    index_array shards; /* those to bake */
    text_array bake_options, merge_options, sbatch_options;
} slurm_order;

void slurm_order_free(slurm_order *order);

/* The caller frees these. All jobs for one work folder share a name. */
char *slurm_job_name(const slurm_order *order);
/* A shell script that submits the jobs, and that the jobs then run. */
char *slurm_script(const slurm_order *order);

typedef struct slurm_jobs {
    uint64_t array, merge; /* the array is 0 if no shard was missing */
} slurm_jobs;

/* Writes the script into the work folder, and runs it. */
status slurm_submit(const slurm_order *order, slurm_jobs *jobs, error *err);

typedef struct slurm_queue {
    size_t running, waiting; /* shards */
    bool has_merge;
} slurm_queue;

/* What is left of the jobs for this order's work folder, whoever submitted them. */
status slurm_look(const slurm_order *order, slurm_queue *queue, error *err);
